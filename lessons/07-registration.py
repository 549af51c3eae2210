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
from scipy import ndimage

import dlkit as dl
from dlkit import teach
from dlkit.experiments.alignment import m_figure_4, m_table_1
from dlkit.experiments.perturbations import landmark_error, perturb
from dlkit.multimodal.registration import metrics
from dlkit.multimodal.registration.refine import refine_steps
from dlkit.teach import Picture, Plot, check, slider
from dlkit.teach.views.robust import example, overlay

figure_4 = m_figure_4(sigmas=[0.15])  # learns from five pairs of images, and predicts a sixth
light, nuclei = figure_4.source, figure_4.target  # the sixth pair, correctly aligned
predicted = figure_4.images["learn_multimodal"]

truth = dl.Rigid(nuclei.shape, angle=10, shift=(4, -12))  # the movement that we shall try to find
moved_light, valid = perturb(light, truth)  # valid is False in the empty corners
moved_prediction, _ = perturb(predicted, truth)

# %% tags=["figure"]
# Figure: two images of the same cells, out of line
teach.show(
    Picture(nuclei, "Fixed: nuclei", limits=(0, 0.6)),
    Picture(moved_light, "Moving: transmitted light"),
    Picture(moved_prediction, "Nuclei predicted from the moving image", limits=(0, 0.6)),
)

# %% [markdown]
# The first two pictures show the same cells, but one has been turned and shifted, as happens when a slide goes from
# one microscope to another. To **register** them is to find that movement. We hold one image **fixed**, and call the
# other **moving**.
#
# Comparing the first two by eye is hard. Comparing the first and the third is easy, and the third was computed from
# the transmitted light alone. That is paper M's plan: a prediction turns a problem with two modalities into a problem
# with one. The prediction here comes from `dl.learn_multimodal`, which the next lesson explains; we will try the
# paper's own method at the end.
#
# ## Rigid movements
#
# A **rigid** transform turns by an angle $\phi$ about the image's centre $c$, and then shifts by $\tau$. It takes a
# point $z$ of the fixed image, written as (row, column), to its place in the moving one:
#
# $$T(z) = \begin{pmatrix} \cos\phi & -\sin\phi \\ \sin\phi & \cos\phi \end{pmatrix} (z - c) + c + \tau .$$
#
# So there are only three unknowns: the angle, the shift down and the shift across. To try a transform, we pair each
# pixel $z_i$ of the fixed image with the place $T(z_i)$ in the moving one, and compare their values. That place
# usually lies between pixels, so its value is interpolated from the four around it.
#
# | symbol | meaning | in code |
# |---|---|---|
# | $T$ | the transform, with its angle in degrees | `T = dl.Rigid(shape, angle, shift)` |
# | $f_i$, $m_i$ | the fixed image's value at $z_i$, and the moving image's at $T(z_i)$ | `T.paired_values(fixed, moving)` |
# | $n$ | the number of pixels at which the two images overlap | |
#
# There are no atoms in this lesson's formulas, and $c$, $z$ and $m$ have nothing to do with their earlier uses.
#
# ### Exercise 1: move some points
#
# With the centre at $(0, 0)$, a turn of 90° and a shift of $(5, 5)$ take the point $(1, 0)$ to $(5, 6)$.


# %% tags=["exercise"]
def move_points(points, centre, degrees, shift):
    """T(z) for each row of `points`, which is (n, 2). `centre` and `shift` are (2,)."""
    ...  # your code goes here


check(move_points)

# %% [markdown]
# ## Squared differences
#
# If the images look alike, the right transform makes paired values equal. So minimise the **sum of squared
# differences**, divided by $n$ so that a small overlap is no advantage:
#
# $$\text{SSD}(T) = \frac1n \sum_{i=1}^{n} (f_i - m_i)^2 .$$
#
# Take an image of four pixels, $f = (0, 0, 1, 1)$. Against a copy its SSD is 0. Against $(0, 1, 1, 0)$, the copy
# shifted round by one place, it is $\tfrac12$.
#
# Below, the true nuclei are green. The predicted ones are magenta, and are drawn where $T$ pairs them. Where the two
# coincide they add up to white. We have set the angle and the shift down correctly, and left the shift across for you
# to find.
#
# **Predict.** How close must you be before the SSD shows which way to go? What becomes of that hint if the angle is
# wrong too?

# %%
def ssd_at(angle, across):
    T = dl.Rigid(nuclei.shape, angle, shift=(4, across))
    f, m = T.paired_values(nuclei, moved_prediction, valid)
    return np.mean((f - m) ** 2)


# %% tags=["figure"]
# Figure: registration by hand
offsets, turns = range(-36, 25, 2), range(-10, 31, 5)
along = {angle: [ssd_at(angle, across) for across in offsets] for angle in turns}


@slider(across=offsets, angle=turns)
def by_hand(across=10, angle=10):
    back = dl.Rigid(nuclei.shape, angle, (4, across)).resample(moved_prediction)
    now = along[angle][offsets.index(across)]
    return [
        Picture(overlay(nuclei, back), "True nuclei in green, predicted in magenta", width=1.8),
        Plot(
            f"SSD = {now:.4f}",
            teach.line(offsets, along[10], "at the true angle", "grey", ":"),
            teach.line(offsets, along[angle], "at your angle"),
            teach.points(across, now),
            x="shift across, pixels", y="SSD", ylim=(0, 0.022),
        ),
    ]


# %% [markdown]
# The answer is −12 across. The valley reaches about one nucleus's width to either side; further out, the SSD is a
# plateau that gives little hint of the way. With the angle 10° off, most of the valley is gone. All three unknowns
# must be nearly right at once.
#
# ## Mutual information
#
# Without a prediction, SSD is useless. Invert our four pixels to $(1, 1, 0, 0)$: the alignment is perfect, but the
# SSD is 1, worse than the shifted copy's. What survives a change of modality is something weaker: when the images are
# aligned, knowing one value *tells you* the other.
#
# To measure that, sort each image's values into a few ranges, called bins. Let $p_{jk}$ be the share of the pixels at
# which $f_i$ is in bin $j$ and $m_i$ is in bin $k$. This table is the **joint histogram**. Its row sums $p_{j\cdot}$
# and column sums $p_{\cdot k}$ are the histograms of the two images. If the images were unrelated, $p_{jk}$ would be
# the product $p_{j\cdot}\, p_{\cdot k}$. The **mutual information** (MI) says how far it is from that:
#
# $$\text{MI}(T) = \sum_{j,k} p_{jk} \log \frac{p_{jk}}{p_{j\cdot}\; p_{\cdot k}} .$$
#
# Here, higher is better. Our four pixels need only two bins, for 0 and 1. Every row and column adds up to $\tfrac12$,
# so every product is $\tfrac14$.
#
# | $m$, against $f = (0, 0, 1, 1)$ | $p_{00}, p_{01}, p_{10}, p_{11}$ | SSD | MI |
# |---|---|---|---|
# | a copy, $(0, 0, 1, 1)$ | ½, 0, 0, ½ | 0 | $\log 2$ |
# | inverted, $(1, 1, 0, 0)$ | 0, ½, ½, 0 | 1 | $\log 2$ |
# | shifted, $(0, 1, 1, 0)$ | ¼, ¼, ¼, ¼ | ½ | 0 |
#
# ### Exercise 2: mutual information
#
# Use the natural logarithm. An entry with $p_{jk} = 0$ should add nothing, but beware: `0 * np.log(0)` is `nan`.


# %% tags=["exercise"]
def information(p):
    """The mutual information of a joint histogram p, whose entries add up to 1."""
    ...  # your code goes here


check(information)

# %% [markdown]
# **Predict.** For the gravel and its blurred negative, what shape is the joint histogram when they are aligned? What
# happens to it as one slides across the other?

# %%
gravel, smooth = (image[:160, :160] for image in dl.datasets.texture_pair())


def joint(fixed, moving, down=0, across=0):
    f, m = dl.Rigid(fixed.shape, 0, (down, across)).paired_values(fixed, moving)
    return metrics.joint_histogram(f, m, bins=32)


slides = range(-12, 13)
histograms = {across: joint(smooth, gravel, across=across) for across in slides}


# %% tags=["figure"]
# Figure: the joint histogram
@slider(across=slides)
def smear(across=0):
    p = histograms[across]
    return [
        Plot("The joint histogram; yellow is high", lambda ax: ax.imshow(p, origin="lower", vmin=0, vmax=0.004),
             x="k: gravel, dark to bright", y="j: its negative, dark to bright", equal=True, width=1),
        Plot(
            f"MI = {metrics.mutual_information(p):.2f}",
            teach.line(slides, [metrics.mutual_information(each) for each in histograms.values()]),
            teach.rule(x=across),
            x="shift across, pixels", y="mutual information", width=1.5,
        ),
    ]


# %% [markdown]
# Aligned, the pixels gather along a falling line: bright goes with dark. A few pixels' shift smears them over the
# whole table, and the MI collapses, without our ever having said what the relation between the modalities is.
#
# ## Break it: MI on the cells
#
# So why learn to predict at all? Because MI compares one pixel with one pixel. This microscope shows *slopes*, like a
# landscape lit from one side. A nucleus is a hill with a bright flank and a dark flank, and its summit is as grey as
# the background.
#
# **Predict.** We start from the true alignment of the cells, and slide the transmitted light up and down. Where will
# its MI with the nuclei peak?

# %%
drops = range(-14, 15)
curves = {  # looking `drop` pixels higher up in an image is the same as sliding it down
    name: [metrics.mutual_information(joint(nuclei, image, down=-drop)) for drop in drops]
    for name, image in {"light": light, "prediction": predicted}.items()
}

# %% tags=["figure"]
# Figure: the best score in the wrong place
blobs, n_blobs = ndimage.label(ndimage.gaussian_filter(nuclei, 2) > 0.25)
middles = np.round(ndimage.center_of_mass(nuclei, blobs, range(1, n_blobs + 1))).astype(int)
circle_angles = np.linspace(0, 2 * np.pi, 60)
rim = teach.line(20 + 6 * np.cos(circle_angles), 20 + 6 * np.sin(circle_angles), colour="orange")


def around_nuclei(image, drop):
    padded = np.pad(image, 40, constant_values=np.median(image))
    return np.median([padded[row + 20 - drop :, column + 20 :][:41, :41] for row, column in middles], axis=0)


@slider(slide_down=drops)
def misled(slide_down=0):
    return [
        Picture(around_nuclei(light, slide_down), "Light, around a typical nucleus", rim, limits=None, width=0.9),
        Picture(around_nuclei(predicted, slide_down), "The prediction there", rim, limits=None, width=0.9),
        Plot(
            "Zero is the true alignment",
            teach.line(drops, curves["light"] / np.max(curves["light"]), "light", "red"),
            teach.line(drops, curves["prediction"] / np.max(curves["prediction"]), "prediction"),
            teach.rule(x=slide_down),
            x="slid down by, pixels", y="MI / its highest value", ylim=(0, 1.05),
        ),
    ]


# %% [markdown]
# Each picture is the median of the surroundings of all the true nuclei, at full contrast, and the ring marks the
# nucleus. At the true alignment the ring holds bright, grey and dark pixels alike, so the MI has a *dip*. It peaks
# about 7 pixels to either side, when one flank fills the ring. No optimiser can mend a score whose best value is in
# the wrong place. A patch sees both flanks at once, and so the prediction peaks where it should.
#
# ## Finding the best transform
#
# Near the answer we can walk downhill on the SSD (or uphill on the MI), since both have derivatives with respect to
# the three unknowns. The library makes this **descent** first on shrunken copies of the images, where each step
# covers more ground, and then on finer ones.
#
# To judge the result we pick nine **landmarks**, spread over the image. The **landmark error** is the mean distance
# between where the found transform puts them and where the true one does.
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
@slider(step=range(max(map(len, descents.values()))))
def downhill(step=0):
    pictures, layers = [], []
    for (name, states), colour in zip(descents.items(), ["blue", "red"], strict=True):
        k = min(step, len(states) - 1)  # a descent that has finished stays where it is
        back = states[k].transform.resample(moved_prediction)
        pictures.append(Picture(overlay(nuclei, back), f"Started {name}: now {misses[name][k]:.1f}", width=1.3))
        layers += [teach.line(range(len(states)), misses[name], name, colour), teach.points(k, misses[name][k], colour=colour)]
    return [*pictures, Plot("Two descents", *layers, x="step", y="landmark error, pixels", ylim=(0, 45), width=1)]


# %% [markdown]
# From inside the valley it takes a few steps. From the plateau, the descent pairs up a few wrong nuclei and settles
# there, in a local minimum.
#
# So `dl.register` **searches** first. For each of many angles it scores *every* shift of a small copy of the images
# (the open exercise shows how), and it descends only from the best. Before taking the SSD it gives both images the
# same mean and contrast, since predictions are often faint. Its `score`, from 0 to 1, says how far the winner led its
# nearest rival; below 0.2 you get a warning.

# %%
found = dl.register(nuclei, moved_prediction, metric="ssd", moving_mask=valid)
print(f"angle {found.angle:.1f}°, shift ({found.shift[0]:.1f}, {found.shift[1]:.1f})")
print(f"score {found.score:.2f}; {landmark_error(found, truth):.1f} pixels from the truth")

# %% [markdown]
# ## The paper's Figure 4 and Table 1
#
# The paper has six pairs of images from an electron and a light microscope; its Figure 4 shows one. It learns from
# five, predicts the sixth, moves the prediction by a known amount, and registers it back. Our six pairs are separate
# tiles of one picture of the cells. They correspond well, so to give the robust method something to do, **we replace
# half of the training patches by noise**.
#
# Below the pair itself, each row registers one image to the true nuclei, by MI:
#
# 1. the transmitted light, with no prediction;
# 2. (M9), with the standard dictionary;
# 3. (M9), with the robust dictionary of Algorithm 1;
# 4. `dl.learn_multimodal`, which had the undamaged pairs to learn from.

# %%
example(figure_4)

# %% [markdown]
# Both predictions by (M9) are so faint that you can hardly find a nucleus in them; the overlays stretch their
# contrast. Yet the robust one holds just enough to be aligned, and the standard one does not.
#
# Table 1 repeats this with each pair left out in turn, and with 245 movements of up to 30 pixels and 20°. To save
# time we try two movements per pair, and take the paper's $\sigma_1 = 0.15$. `dlkit reproduce m-table-1` runs the
# whole experiment. With so few trials, one outright failure would swamp a mean error, so we show the median.

# %%
table_1 = m_table_1(count=2, levels=[0.5], sigmas=[0.15], default=False)
measures = {
    "ssr": ("mean prediction SSR", np.mean),
    "ssd": ("median landmark error by SSD, px", np.median),
    "mi": ("median landmark error by MI, px", np.median),
}
table = {
    measure: {
        "over six pairs": name,
        "standard": round(average(table_1.scores("standard", 0.5, measure)), 1),
        "robust": round(average(table_1.scores("robust", 0.5, measure)), 1),
        "p-value of the means": f"{table_1.p_value(0.5, measure):.4f}",
    }
    for measure, (name, average) in measures.items()
}
table["mi"]["no prediction"] = round(np.median(table_1.scores("raw pair", 0, "mi")), 1)
teach.Table(list(table.values()))

# %% [markdown]
# In the paper, the robust method lowers the SSR by 15%, and ours does about as much. The paper's mean landmark error falls
# only from 11.6 to 11.0 pixels. Our median falls by more than half, while MI with no prediction, the simple rival, stays
# about 7 pixels off. The p-values, which are explained below, compare means and not medians, so one failed
# registration can make them large.
#
# Do not read that as a better result than the paper's. We added the damage ourselves, and it is just the kind that
# the model expects; without it, the whole experiment shows no gain in registration. Among all 245 movements some
# fail outright, so the means are far higher. And we know the true alignment, whereas the paper's reference was itself made
# by hand.
#
# ### How sure can we be?
#
# Could the gap between the two methods be luck? A **paired t-test** takes their difference on each of $n$ cases, and
# compares the mean difference with its own uncertainty:
#
# $$t = \frac{\text{mean of the differences}}{\text{their standard deviation} \,/\, \sqrt{n}} .$$
#
# The table's **$p$-value** is the chance of so large a $t$ if the methods were equally good, so a small one speaks
# against luck. But the cases must be independent. The 245 movements of one pair mostly end at the same optimum, so
# they are nearly one measurement written down 245 times. We use $n = 6$, one mean for each pair. The paper does not
# say which $n$ it used.
#
# ### Exercise 3: the t statistic
#
# Compute $t$ from `first` and `second`, the two methods' errors on each case. Then see how repetition fakes
# certainty: compare $t$ for `[3, 1, 4]` and `[2, 2, 1]`, as arrays, with $t$ after `np.repeat(..., 245)` on both.


# %% tags=["exercise"]
def paired_t(first, second):
    """t for the differences first - second. Their standard deviation divides by n - 1."""
    ...  # your code goes here


check(paired_t)

# %% [markdown]
# ## Summary
#
# - Rigid registration looks for an angle and a shift. SSD suits images that look alike, and MI needs only that one
#   pixel's value says something about the other's.
# - When the relation involves neighbouring pixels, MI can peak in the wrong place. A prediction from patches puts the
#   peak back.
# - Both scores have narrow valleys, so search widely before you descend.
#
# [Lesson 08](08-when-pairs-disagree.py) explains the predictor that made this easy, and deals with damage that is not
# just noise.
#
# ### Open exercise: every shift at once
#
# Let the images wrap round at their edges, as `np.roll` does. Multiply out $(f_i - m_i)^2$: the sums of $f_i^2$ and
# $m_i^2$ are now the same for every shift $\tau$, so the SSD is least where $\sum_i f_i\, m_i$ is greatest. The fast
# Fourier transform gives that sum for all shifts at once. If $F$ and $M$ are the transforms of the two images, the
# table of sums is the inverse transform of $\overline{F}\, M$, where the bar is the complex conjugate and the product
# is entry by entry.
#
# Use `np.fft.fft2` and `np.fft.ifft2` to find the best whole-pixel shift. Then try it on `nuclei` and
# `np.roll(predicted, (7, 30), axis=(0, 1))`. How would you add rotation?


# %% tags=["exercise"]
def best_shift(fixed, moving):
    """The (rows, columns), each from 0 up, by which `fixed` was rolled to give about `moving`."""
    ...  # your code goes here


check(best_shift)
