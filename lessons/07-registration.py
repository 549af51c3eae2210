# %% [markdown]
# # 07 · How do you line up two images that look nothing alike?
#
# **Registration** · 45 minutes · needs [06 Robust learning by EM](06-robust-learning.py) · next: [08 When pairs really disagree](08-when-pairs-disagree.py)
#
# By the end you can
#
# 1. score an alignment by squared differences and by mutual information;
# 2. explain why a search must come before a descent, and why the best score can still be in the wrong place;
# 3. repeat paper M's test, "predict, then align", and read its statistics with care.

# %%
import numpy as np

import dlkit as dl
from dlkit import teach
from dlkit.experiments.alignment import m_figure_4, m_table_1
from dlkit.experiments.perturbations import landmark_error, perturb
from dlkit.multimodal import metrics
from dlkit.multimodal.refine import refine_steps
from dlkit.teach import Picture, Plot, check, slider
from dlkit.teach.views.robust import comparison, example, overlay

figure_4 = m_figure_4(sigmas=[0.15])  # learns from five pairs of tiles, and predicts a sixth
light, nuclei = figure_4.source, figure_4.target
predicted = figure_4.images["learn_multimodal"]

truth = dl.Rigid(nuclei.shape, angle=10, shift=(4, -12))
moved_light, valid = perturb(light, truth)
moved_prediction, _ = perturb(predicted, truth)

# %% tags=["figure"]
# Figure: two images of the same cells, out of line
teach.show(
    Picture(nuclei, "Fixed: nuclei", limits=(0, 0.6)),
    Picture(moved_light, "Moving: transmitted light"),
    Picture(moved_prediction, "Nuclei predicted from the light", limits=(0, 0.6)),
)

# %% [markdown]
# The first two pictures show the same cells, but one has been turned and shifted, as happens when a slide goes from one microscope to another. To **register** them is to find that movement. We hold one image **fixed**, and call the other **moving**.
#
# Comparing the first two by eye is hard. Comparing the first and the third is easy, and the third was computed from the transmitted light alone. That is paper M's plan: a prediction turns a problem with two modalities into a problem with one. The prediction here
# comes from `dl.learn_multimodal`, which the next lesson explains; we will try the paper's own method at the end.
#
# ## Rigid movements
#
# A **rigid** transform turns by an angle $\phi$ about the image's centre $c$ and then shifts by $\tau$. It takes a point $z$ of the fixed image, written as (row, column), to its place in the moving one:
#
# $$T(z) = \begin{pmatrix} \cos\phi & -\sin\phi \\ \sin\phi & \cos\phi \end{pmatrix} (z - c) + c + \tau .$$
#
# So there are only three unknowns. To compare the images under $T$, we pair each fixed pixel $f_i = f(z_i)$ with the moving image's value at $T(z_i)$. That place usually lies between pixels, so its value $m_i$ is interpolated from the four around it. Only the $n$ pixels where the two images overlap count.
# In code, $T$ is `dl.Rigid(shape, angle, shift)`, with the angle in degrees.
#
# ### Exercise 1: move some points


# %% tags=["exercise"]
def move_points(points, centre, degrees, shift):
    """T(z) for each row of `points`, which is (n, 2). `centre` and `shift` are (2,)."""
    ...  # your code goes here


check(move_points)

# %% [markdown]
# ## Squared differences
#
# If the images look alike, the right transform makes paired values equal. So minimise the **sum of squared differences**, divided by $n$ so that a small overlap is no advantage:
#
# $$\text{SSD}(T) = \frac1n \sum_{i=1}^{n} (f_i - m_i)^2 .$$
#
# Take an image of four pixels, $f = (0, 0, 1, 1)$. Against a copy its SSD is 0. Against $(0, 1, 1, 0)$, the copy shifted round by one place, it is $\tfrac12$.
#
# **Predict.** Below, the real nuclei are green and the predicted ones magenta, and where they coincide they add up to white. Line them up by hand. How close must you be before the SSD starts to help?

# %%
def ssd_at(angle, down, across):
    return metrics.ssd(
        *dl.Rigid(nuclei.shape, angle, (down, across)).paired_values(nuclei, moved_prediction, valid)
    )


# %% tags=["figure"]
# Figure: registration by hand
offsets = np.arange(-30, 31, 2)
along = [ssd_at(10, 4, offset) for offset in offsets]


@slider(angle=range(-20, 21, 2), down=range(-12, 13, 2), across=offsets)
def by_hand(angle=0, down=0, across=0):
    back = dl.Rigid(nuclei.shape, angle, (down, across)).resample(moved_prediction)
    now = ssd_at(angle, down, across)
    return [
        Picture(overlay(nuclei, back), f"SSD {now:.4f}", width=1.8),
        Plot("", teach.line(offsets, along, "with the other two right"), teach.points(across, now, "you"),
             x="shift across, pixels", y="SSD", ylim=(0, 0.025)),
    ]


# %% [markdown]
# The answer is 10°, 4 down and −12 across. The valley reaches about one nucleus to either side; further out, the SSD is a plateau that gives little hint of which way to go.
#
# ## Mutual information
#
# Without a prediction, SSD is useless. Invert our four pixels to $(1, 1, 0, 0)$: the alignment is perfect, but the SSD is 1, worse than the shifted copy's. What survives a change of modality is something weaker: when the images are aligned, knowing one value *tells you* the other.
#
# To measure that, sort the values into bins, and let $p_{jk}$ be the share of the pixels at which $f$ is in bin $j$ and $m$ is in bin $k$. This table is the **joint histogram**. Its row sums $p_{j\cdot}$ and column sums $p_{\cdot k}$ are the histograms of the two images. If the images
# were unrelated, $p_{jk}$ would be their product. The **mutual information** (MI) says how far it is from that:
#
# $$\text{MI}(T) = \sum_{j,k} p_{jk} \log \frac{p_{jk}}{p_{j\cdot}\; p_{\cdot k}} .$$
#
# For the inverted copy, two cells of the table hold $\tfrac12$ each where the product is $\tfrac14$, so the MI is $\log 2$, just as for the true copy. For the shifted copy all four cells hold $\tfrac14$, and the MI is 0. Here, higher is better.
#
# ### Exercise 2: mutual information
#
# An empty cell adds nothing, but `0 * np.log(0)` is `nan`.


# %% tags=["exercise"]
def information(p):
    """The mutual information of a joint histogram p, whose entries add up to 1."""
    ...  # your code goes here


check(information)

# %% [markdown]
# **Predict.** For the gravel and its blurred negative, what shape is the joint histogram when they are aligned? What happens to it as one slides across the other?

# %%
gravel, smooth = (image[:160, :160] for image in dl.datasets.texture_pair())


def joint(fixed, moving, down=0, across=0):
    return metrics.joint_histogram(*dl.Rigid(fixed.shape, 0, (down, across)).paired_values(fixed, moving))


slides = range(-12, 13)
histograms = {across: joint(smooth, gravel, across=across) for across in slides}


# %% tags=["figure"]
# Figure: the joint histogram
@slider(across=slides)
def smear(across=0):
    p = histograms[across]
    return [
        Plot("The joint histogram; yellow is high", lambda ax: ax.imshow(p, origin="lower", vmin=0, vmax=0.004),
             x="bin of the source", y="bin of the target", equal=True, width=1),
        Plot(
            f"MI = {metrics.mutual_information(p):.2f}",
            teach.line(slides, [metrics.mutual_information(each) for each in histograms.values()]),
            teach.rule(x=across),
            x="shift across, pixels", y="mutual information", width=1.5,
        ),
    ]


# %% [markdown]
# Aligned, the pixels gather along a falling line: bright goes with dark. A few pixels' shift smears them over the whole table, and the MI collapses, without our ever having said what the relation between the modalities is.
#
# ## Break it: MI on the cells
#
# So why learn to predict at all? MI compares one pixel with one pixel. But this transmitted light comes from one side, so it shows *slopes*: a nucleus has a bright flank and a dark flank, and is as grey as the background in its middle.
#
# **Predict.** We start from the true alignment of the cells, and slide the moving image up and down. Where will the MI of the raw pair peak?

# %%
moving = {"raw light": light, "prediction": predicted}
drops = np.arange(-14, 15)
curves = {
    name: [metrics.mutual_information(joint(nuclei, image, down=down)) for down in drops]
    for name, image in moving.items()
}
{name: f"peak at {drops[np.argmax(curve)]} pixels" for name, curve in curves.items()}


# %% tags=["figure"]
# Figure: the best score in the wrong place
@slider(down=drops, image=list(moving))
def misled(down=0, image="raw light"):
    back = dl.Rigid(nuclei.shape, 0, (down, 0)).resample(moving[image], fill=np.median(moving[image]))

    def outlines(ax):
        ax.contour(nuclei, [0.25], colors="#E69F00", linewidths=0.8)

    return [
        Picture(back, "The moving image, and the true nuclei's outlines", outlines, limits=(0, 1), width=1.8),
        Plot(
            "Zero is the true alignment",
            *(teach.line(drops, np.divide(curve, max(curve)), name, colour) for (name, curve), colour in zip(curves.items(), ["orange", "blue"], strict=True)),
            teach.rule(x=down),
            x="shift down, pixels", y="MI / its highest value", ylim=(0, 1.05),
        ),
    ]


# %% [markdown]
# The raw pair's MI has a *dip* near the truth, and peaks several pixels away, where the nuclei sit on their own flanks. No optimiser can mend a score whose best value is in the wrong place. A patch sees both flanks at once, and so the prediction peaks where it should.
#
# ## Finding the best transform
#
# Near the answer we can walk downhill, since both scores have derivatives with respect to the three unknowns. The library does so first on shrunken copies of the images, where each step covers more ground, and then on finer ones.
#
# To judge the result we pick nine **landmarks**, spread over the image, and measure the mean distance between where the found transform and the true one put them.
#
# **Predict.** Will the descent work from a start that is 5 pixels off? And 25?

# %%
starts = {f"{off} px off": dl.Rigid(nuclei.shape, 10, (4, off - 12)) for off in (5, 25)}
descents = {
    name: list(refine_steps(nuclei, moved_prediction, start, "ssd", valid))
    for name, start in starts.items()
}
misses = {
    name: [landmark_error(state.transform, truth) for state in states]
    for name, states in descents.items()
}


# %% tags=["figure"]
# Figure: two descents
@slider(step=range(max(map(len, descents.values()))), start=list(starts))
def downhill(step=0, start="5 px off"):
    step = min(step, len(descents[start]) - 1)
    back = descents[start][step].transform.resample(moved_prediction)
    return [
        Picture(overlay(nuclei, back), f"{misses[start][step]:.1f} pixels from the truth", width=1.8),
        Plot(
            "",
            *(teach.line(range(len(miss)), miss, name, colour) for (name, miss), colour in zip(misses.items(), ["blue", "orange"], strict=True)),
            teach.points(step, misses[start][step]),
            x="step", y="landmark error, pixels", ylim=(0, 45),
        ),
    ]


# %% [markdown]
# From inside the valley it takes a few steps. From the plateau, the descent settles happily on a few wrong nuclei.
#
# So `dl.register` searches first. For each angle in turn, it scores *every* shift of a small copy of the images at once, by the fast Fourier transform, and descends only from the best. Its `score`, from 0 to 1, says how far the winner led its nearest rival; below 0.2 you get a warning.
# It also brings both images to the same mean and contrast before taking the SSD, since predictions are often faint.

# %%
found = dl.register(nuclei, moved_prediction, metric="ssd", moving_mask=valid)
print(f"angle {found.angle:.1f}°, shift ({found.shift[0]:.1f}, {found.shift[1]:.1f})")
print(f"score {found.score:.2f}; {landmark_error(found, truth):.1f} pixels from the truth")

# %% [markdown]
# ## The paper's Figure 4 and Table 1
#
# The paper has six pairs of electron and confocal images, one of which is its Figure 4. It learns from five, predicts the sixth, moves the prediction by a known amount, and registers it back. It does so for each pair in turn, and for 245 movements: up to 30 pixels each way, and up to 20°.
#
# Our six pairs are separate tiles of one frame of the cells. They correspond well, so we give the robust method something to do: **half of the training patches are replaced by noise** for the rows "standard" and "robust", which are (M9) without and with Algorithm 1. The last row learns from the undamaged pairs.

# %%
example(figure_4)

# %% [markdown]
# Both predictions by (M9) are too faint to show nuclei in grey, and the coloured overlays stretch their contrast. The robust one holds just enough to be aligned, and the standard one does not.
#
# Now the table. To save time we use two movements per pair and fix $\sigma_1 = 0.15$. `dlkit reproduce m-table-1` uses all 245, chooses $\sigma_1$ by cross-validation (trying each value on pairs left out of training), and adds the undamaged case and `learn_multimodal`.

# %%
table_1 = m_table_1(count=2, levels=[0.5], sigmas=[0.15], default=False)
comparison(table_1)

# %% [markdown]
# The paper reports a prediction error (SSR) 15% lower with the robust method, and ours is lower by about as much. Its landmark error falls from 0.80 to 0.76 µm, which on its images is from 11.6 to 11.0 pixels. Ours falls from several pixels to about one, and MI on the raw pair, the simple rival, is about 7 pixels off.
#
# Do not read that as a better result than the paper's. Among all 245 movements some fail outright, which raises the means. We added the damage ourselves, and it is just the kind that the model expects; without it, the full table shows no gain in registration. And our images came from one microscope, so we know the true alignment, whereas the paper's reference was itself made by hand.
#
# ### How sure can we be?
#
# The column of $p$-values comes from a **paired t-test**. Take the difference between the two methods on each of $n$ cases, and compare the mean difference with its own uncertainty:
#
# $$t = \frac{\text{mean of the differences}}{\text{their standard deviation} \,/\, \sqrt{n}} .$$
#
# The $p$-value is the chance of so large a $t$ if the methods were equally good. But the $n$ cases must be independent. All 245 movements of one pair tend to end at the same optimum, so they are nearly one measurement written down 245 times. We use $n = 6$, one mean for each pair. The paper does not say which $n$ it used.
#
# ### Exercise 3: the t statistic
#
# Then see what repeating does: try it on `np.repeat(first, 245)` and `np.repeat(second, 245)`.


# %% tags=["exercise"]
def paired_t(first, second):
    """t for the differences first - second. Their standard deviation divides by n - 1."""
    ...  # your code goes here


check(paired_t)

# %% [markdown]
# ## Summary
#
# - Rigid registration looks for an angle and a shift. SSD suits images that look alike, and MI needs only that one pixel's value says something about the other's.
# - When the relation involves neighbouring pixels, MI can peak in the wrong place. A prediction from patches puts the peak back.
# - Both scores have narrow valleys, so search widely before you descend.
#
# [Lesson 08](08-when-pairs-disagree.py) explains the predictor that made this easy, and deals with damage that is not white noise.
#
# ### Open exercise: every shift at once
#
# Let the images wrap round at their edges. Then $\sum_i m_i^2$ is the same for every shift, and the least SSD is where the **correlation** $\sum_z f(z)\, m(z + \tau)$ is greatest. The correlations for all shifts $\tau$ are the inverse Fourier transform of $\overline{F}\, M$, where $F$ and $M$ are the transforms of the images and the bar is the complex conjugate.
#
# Use `np.fft.fft2` and `np.fft.ifft2` to find the best whole-pixel shift. Then try it on `nuclei` and `np.roll(predicted, (7, 30), axis=(0, 1))`. How would you add rotation?


# %% tags=["exercise"]
def best_shift(fixed, moving):
    """The (rows, columns), each from 0 up, by which `fixed` was rolled to give about `moving`."""
    ...  # your code goes here


check(best_shift)
