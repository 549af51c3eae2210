# %% [markdown]
# # 08 · What if the damage is not noise?
#
# **When pairs really disagree** · 45 minutes · needs [07 Registration](07-registration.py) · next: [09 Inverse problems](09-inverse-problems.py)
#
# By the end you can
#
# 1. say why paper M's E-step passes a target that is shifted, blurred or blank;
# 2. build an E-step that catches those, by comparing the target with its prediction;
# 3. improve on (M9), and judge the result against simple rivals.
#
# Everything in this lesson goes beyond the paper. It is what `dl.learn_multimodal` does by default.

# %%
import numpy as np

import dlkit as dl
from dlkit import teach
from dlkit.multimodal import agreement
from dlkit.multimodal.damage import DAMAGES, damage_band
from dlkit.multimodal.model import learn_predictor
from dlkit.multimodal.pairs import Pairs
from dlkit.teach import Picture, Plot, check, slider

gravel, smooth = dl.datasets.texture_pair()
source, target = gravel[:192, :192], smooth[:192, :192]
spoiled = {kind: damage_band(target, kind)[0] for kind in DAMAGES}
band = damage_band(target, "blank")[1]  # True in the damaged rows, which are the same for every kind

# %% tags=["figure"]
# Figure: five ways to spoil a third of the target
outline = teach.boxes((band[:, 0].argmax(), 0), (band[:, 0].sum(), 192))
teach.show(*(Picture(image, kind, outline) for kind, image in spoiled.items()))

# %% [markdown]
# Real microscopes seldom replace a patch by pure noise. A slice of tissue stretches, so that part of the target is
# *shifted*, here by about two pixels. It tears, and the place is *replaced* by other tissue. It drifts out of focus
# and is *blurred*, or fades until it is *blank*. Or there is so little light that single photons show, which is
# called *Poisson* noise. Without the orange box, could you find the shifted band?
#
# ## Break it: the paper's E-step
#
# Lesson 06 rejected patches whose squared residual $r$ was large. Let us pair the gravel with each of these targets,
# and run that lesson's best method, the Gaussian EM.
#
# **Predict.** Which of the five will leave larger residuals in the band than outside it?

# %%
def stacked_patches(target):
    return np.vstack([dl.extract_patches(image - image.mean(), 10, count=2000) for image in (source, target)])


in_band = dl.extract_patches(band, 10, count=2000).mean(axis=0)  # 1 inside, 0 outside
gaussian = {kind: dl.learn_gaussian_em(stacked_patches(image)) for kind, image in spoiled.items()}


# %% tags=["figure"]
# Figure: residuals inside and outside the band
@slider(damage=DAMAGES)
def unseen(damage="shifted"):
    fit, edges = gaussian[damage], np.linspace(0, 9, 46)
    return [
        Picture(spoiled[damage], "Training target", outline),
        Plot(
            f"{1 - fit.kept[in_band == 1].mean():.0%} of the damaged patches are rejected",
            teach.histogram(fit.r[in_band == 0], edges, "sound", "sky"),
            teach.histogram(fit.r[in_band == 1], edges, "damaged", "red"),
            x="r: left by the dictionary", y="patches", ylim=(0, 400), width=1.7,
        ),
    ]


# %% [markdown]
# Only Poisson noise stands out, and even that is mostly kept, because atoms still explain such a patch far better
# than a constant does. The other four have residuals like those of sound patches. The dictionary has atoms to spare
# for "gravel above a blank" or "gravel above other gravel", and with them it fits the damage well.
#
# The trouble is that the code is allowed to *see* the target. A small residual shows that a pair is easy to describe,
# not that its halves belong together.
#
# ## Ask the source
#
# So hide the target. Predict it from the source alone, and compare the prediction with what is really there. Write
# $y$ for the target and $f$ for the prediction (no longer lesson 07's fixed image). Take the local mean out of each,
# so that uneven lighting does not count. With $\langle \cdot \rangle$ for an average over a small window, the
# **discordance** of that window is
#
# $$s = \frac{\langle (y - f)^2 \rangle}{\langle y^2 + f^2 \rangle} .$$
#
# The numerator alone would be a poor test, since it is large wherever the image is busy, and small wherever it is
# faint. Multiplied out, it is $\langle y^2 + f^2 \rangle - 2\langle y f \rangle$, and the last term is zero if $y$
# and $f$ are unrelated. So $s$ is the error as a share of what an unrelated prediction would make.
#
# Try a window of two pixels, with the prediction $f = (1, -1)$. The target $y = (1, -1)$ gives $s = 0$. A blank
# target, $(0, 0)$, gives $1/1 = 1$. The opposite target, $(-1, 1)$, gives $4/2 = 2$. Multiply both images by ten, and
# nothing changes.
#
# ### Exercise 1: discordance
#
# Let each patch be a window. First subtract from every column of `Y` and of `F` its own mean.


# %% tags=["exercise"]
def patch_discordance(Y, F):
    """s for each column of the target patches Y and predicted patches F: (N,)."""
    ...  # your code goes here


check(patch_discordance)

# %% [markdown]
# The library centres a soft-edged window on every pixel, and so gets a whole map of $s$.

# %%
teach.source(agreement.discordance)

# %% [markdown]
# We need a predictor, and to begin with we have only a bad one: ridge regression, fitted to the whole damaged pair.
#
# **Predict.** Is a predictor that was taught by the damage good enough to find the damage? What goes wrong if the
# window is very narrow, or very wide?

# %%
first_guess = {
    kind: learn_predictor(source, image, "ridge", count=5000).predict(source)
    for kind, image in spoiled.items()
}


# %% tags=["figure"]
# Figure: the discordance map
@slider(damage=DAMAGES, window_width=[1, 2, 3, 4, 6, 8, 12, 16])
def disagreement(damage="replaced", window_width=6):
    s = agreement.discordance(spoiled[damage], first_guess[damage], window_width)[0]
    medians = f"{np.median(s[band]):.2f} in the band, {np.median(s[~band]):.2f} outside"
    return [
        Picture(spoiled[damage], "Training target", outline),
        Picture(first_guess[damage], "Its prediction from the source", outline),
        Picture(s, f"Median s: {medians}", outline, limits=(0, 1.2), colours="viridis", bar="discordance s"),
    ]


# %% [markdown]
# Two thirds of the pair still taught the right rule, so the prediction, though washed out, is good enough to
# contradict the damage. Four kinds now stand out. The shift shows only faintly, partly because the predictor has
# compromised between the two alignments; we mend that next.
#
# A narrow window is fooled by chance agreements, and a wide one smears the band's edges. We use a width of 6 pixels,
# and so assume that damage comes in connected regions.
#
# ## EM again
#
# A better predictor would find the damage more sharply, and knowing the damage would give a better predictor. That is
# lesson 06's circle, so we go round it again.
#
# - **E-step.** Tell two stories about each pixel's $s$. If the pixel is sound, $s$ follows a bell curve, whose mean
#   and width we fit. If not, $s$ is equally likely anywhere from 0 to 2, so its density is $\tfrac12$. Bayes' rule
#   (M6) turns these two likelihoods into a confidence.
# - **M-step.** Fit the predictor again, to the pixels with a confidence of at least a half.
#
# To escape from the compromise, the first two rounds are stricter: they keep only the third of the pixels with the
# lowest $s$.
#
# **Predict.** We shift a band of the target by two pixels, and make the band wider and wider. What happens when it
# covers more than half of the image?

# %%
shares = [0.2, 0.33, 0.5, 0.67, 0.8]
cases = {share: damage_band(target, "shifted", share) for share in shares}  # (target, its band)


def four_rounds(image):
    return dl.take(agreement.agreement_steps(Pairs.of(source, image, 10)), 4)


runs = {share: four_rounds(image) for share, (image, _) in cases.items()}


# %% tags=["figure"]
# Figure: the cross-modal EM, round by round
@slider(round_number=range(1, 5), share_shifted=shares)
def rounds(round_number=4, share_shifted=0.33):
    rows, state = cases[share_shifted][1], runs[share_shifted][round_number - 1]
    box = teach.boxes((rows[:, 0].argmax(), 0), (rows[:, 0].sum(), 192))
    s, trust, edges = state.discordance[0], state.confidence[0], np.linspace(0, 0.6, 31)
    return [
        Picture(s, "Discordance; the box is shifted", box, limits=(0, 0.6), colours="viridis", bar=""),
        Plot(
            "The same values, counted",
            teach.histogram(s[~rows], edges, "sound", "sky"),
            teach.histogram(s[rows], edges, "shifted", "red"),
            x="discordance s", y="pixels", log="y", ylim=(30, 3e4), width=1,
        ),
        Picture(trust, f"Confidence: {np.mean(trust[rows] < 0.5):.0%} of the box rejected", box, colours="cividis", bar=""),
    ]


# %% [markdown]
# Step through the rounds: the two humps of $s$ move apart, and from round 3 nearly all of the sound part is trusted
# again. Now widen the band. Beyond a half the verdict flips. The shifted part is then the majority, "blur, invert and
# shift" is a perfectly good rule, and it is the sound part that breaks it. No method can know which alignment you
# meant.
#
# Does finding the damage pay? We train ridge regression on each of the five spoiled pairs, and measure its RMSE on a
# clean region that it has never seen.

# %%
def rmse(estimate, truth):
    return np.sqrt(np.mean((estimate - truth) ** 2))


def test_error(image, confidence):
    predictor = learn_predictor(source, image, "ridge", confidence=confidence, count=5000)
    return rmse(predictor.predict(gravel[320:448, 320:448]), smooth[320:448, 320:448])


payoff = {}
for kind, image in spoiled.items():
    trust = four_rounds(image)[-1].confidence
    choices = {"trusting everything": None, "with this E-step": trust, "told the true band": [1.0 - band]}
    payoff[kind] = {name: test_error(image, confidence) for name, confidence in choices.items()}
teach.Table([{"damage": kind} | {name: f"{error:.3f}" for name, error in row.items()} for kind, row in payoff.items()])

# %% [markdown]
# In every case the E-step does about as well as being told where the damage is.
#
# ## A better predictor
#
# Now the other weakness. On the cells, (M9) was hardly better than a constant, and lesson 04 gave the reason: flip
# the sign of a source patch, and the prediction flips too. The smallest case has one pixel per modality, no penalty
# and $D_1 = 1$. Let the target be the absolute value of the source. The sources 2 and $-2$ have the codes 2 and $-2$,
# and no one number $D_2$ turns both into 2.
#
# Instead, use two atoms, $D_1 = (1, -1)$, and allow only **non-negative codes**. The two sources now have the codes
# $(2, 0)$ and $(0, 2)$, and $D_2 = (1, 1)$ predicts both exactly. A pattern and its negative have become separate
# atoms, each with its own meaning in the target. In the library, that is `dl.encode(..., positive=True)`.
#
# Then **refit** $D_2$. It was learned for codes that had seen the target. So replace it by the matrix that best maps
# the codes that we will really have, from the source alone, to the targets. That is one more regression.
#
# **Predict.** Below, each source patch has two pixels, $(\cos\phi, \sin\phi)$, and its target is a bumpy function of
# the angle $\phi$. Will signed codes follow the bumps if we give them enough atoms?

# %%
angles = np.linspace(0, 2 * np.pi, 240, endpoint=False)
circle = np.array([np.cos(angles), np.sin(angles)])
bumps = np.abs(np.sin(angles)) + 0.4 * np.cos(3 * angles)


def refitted(n_atoms, positive):
    # Evenly spread atoms. Signed weights reach the other half of the circle by themselves.
    spread = np.linspace(0, 2 * np.pi if positive else np.pi, n_atoms, endpoint=False)
    A = dl.encode(circle, np.array([np.cos(spread), np.sin(spread)]), 0.05, positive=positive)
    A = np.vstack([A, np.ones(240)])  # the row of ones lets the fit have a constant term
    D2 = np.linalg.lstsq(A.T, bumps)[0]
    return D2 @ A


# %% tags=["figure"]
# Figure: signed against non-negative codes
@slider(atoms=[2, 3, 4, 6, 8, 12, 16, 24])
def signs(atoms=12):
    fits = {"signed codes": refitted(atoms, False), "non-negative codes": refitted(atoms, True)}
    return [
        Plot(
            f"{name}: RMSE {rmse(fit, bumps):.2f}",
            teach.line(np.degrees(angles), bumps, "target", "grey", "--"),
            teach.line(np.degrees(angles), fit, "prediction"),
            teach.points([90, 270], fit[[60, 180]], "two opposite patches", size=6),
            x="angle of the source patch, degrees", y="target", ylim=(-0.5, 1.6),
        )
        for name, fit in fits.items()
    ]


# %% [markdown]
# The two dots are a patch and its negative, and both have the target 1. With signed codes, predicting one above the
# mean would push the other as far below it, so both are stuck at the mean. No number of atoms mends that.
# Non-negative codes draw the curve piece by piece, and more atoms mean more pieces.
#
# ### Exercise 2: non-negative codes
#
# How are such codes found? Only the soft threshold changes. Go back to lesson 01's one-atom problem,
# $\min_a \tfrac12(a - z)^2 + \lambda|a|$, and solve it with $a \ge 0$. Put your answer in the place of $S$ in the
# ISTA step, $a \leftarrow S_{\lambda/L}\big(a + \tfrac1L D^\top(x - Da)\big)$.


# %% tags=["exercise"]
def positive_step(x, D, a, penalty, L):
    """The code after one ISTA step from a, when no weight may be negative: (atoms,)."""
    ...  # your code goes here


check(positive_step)

# %% [markdown]
# ## Against simple rivals
#
# A better predictor deserves better rivals. Besides ridge regression, we try three.
#
# - A **lookup table** ignores the neighbours. For each grey level of the source, it predicts the mean target of the
#   training pixels that had that level.
# - **Ridge on both** is ridge regression that sees the source patch and the lookup table's answers for it.
# - **Nearest patches** finds the most similar training patches, and averages their targets.
#
# ### Exercise 3: the lookup table
#
# Write it for a source that takes only the whole values 0 to `levels - 1`, each at least once. Why is it hopeless on
# the cells? Would it be for two kinds of MRI scan, in which each tissue has its own brightness?


# %% tags=["exercise"]
def lookup_table(source, target, levels):
    """For each source value, the mean of the target over the pixels that have it: (levels,)."""
    ...  # your code goes here


check(lookup_table)

# %% [markdown]
# `dl.learn_multimodal` combines this lesson's E-step, non-negative codes and the refit, and adds three things.
#
# 1. **Context.** A nucleus is wider than a patch. So there are three dictionaries, which code the source around the
#    patch over widths of 6, 12 and 24 pixels.
# 2. **A head start.** The refit sees the source's pixels and the lookup table's answers as well as the codes, so it
#    can represent whatever "ridge on both" can.
# 3. **A second pass.** All this is done again with codes of the first prediction, which teaches it what shapes the
#    target tends to have.
#
# Back to the cells of lesson 04, with the same training half and the same test region. A fitted model draws itself.

# %%
light, nuclei = dl.datasets.microscopy()
train, test = np.s_[9, :, :288], np.s_[9, :, 330:540]
model = dl.learn_multimodal(light[train], nuclei[train])
model

# %% [markdown]
# The confidence is high almost everywhere, as it should be for a pair from one microscope. The bars are the model's
# own quick trial, and they put nearest patches level with the dictionary or ahead of it. But that trial learns from
# few patches, and tests on small squares that hold few nuclei. The test region gives a firmer comparison.
#
# **Predict.** Which of the rivals will draw anything that looks like a nucleus?

# %%
guesses = {
    name: learn_predictor(light[train], nuclei[train], name).predict(light[test])
    for name in ("lookup table", "ridge", "ridge on both", "nearest patches")
}
guesses["(M9)"] = dl.learn_coupled(light[train], nuclei[train]).predict(light[test])
guesses["learn_multimodal"] = model.predict(light[test])
cell_errors = {name: rmse(guess, nuclei[test]) for name, guess in guesses.items()}
teach.Table([{"method": name, "RMSE on the test region": f"{error:.3f}"} for name, error in cell_errors.items()])


# %% tags=["figure"]
# Figure: six predictions of the same nuclei
@slider(method=list(guesses))
def contest(method="learn_multimodal"):
    return [
        Picture(light[test], "Source"),
        Picture(nuclei[test], "True nuclei", limits=(0, 0.4)),
        Picture(guesses[method], f"{method}: RMSE {cell_errors[method]:.3f}", limits=(0, 0.4)),
    ]


# %% [markdown]
# The new predictor has the lowest error, and its picture has nuclei in it. The margin over nearest patches is modest:
# it still misses some nuclei, invents others and blurs them all. For registration it is enough to have most of them
# in the right *places*, as lesson 07 showed.
#
# ## Summary
#
# - A residual that is allowed to see the target finds only damage that is hard to describe. To find damage that is
#   *wrong*, predict the target from the source and compare.
# - That works when the damage is connected and is a minority. The loop has the shape of EM, though not its guarantee.
# - Non-negative codes and a refit let a dictionary follow relations that no linear map can.
#
# That completes paper M. [Lesson 09](09-inverse-problems.py) begins the second paper, in which a dictionary is
# trained for what it has to *do*, not for how well it fits.
#
# ### Open exercise: a Poisson E-step
#
# The paper closes by suggesting other noise models. At low light a pixel records a whole number $k$ of photons, and
# if the expected number is $f$, then
#
# $$\log p(k \mid f) = k \log f - f - \log k! \,.$$
#
# Keep the two stories of lesson 05: the expected counts are either the prediction $f$, or the patch's own mean count
# at every pixel. Add up each story's logarithms over the pixels of a patch, and subtract to get the log odds, for
# equal priors. No $\sigma$ is needed, and the factorials cancel.
#
# Then explore. Make an image of counts with `np.random.default_rng(0).poisson(10 * spoiled["replaced"].clip(0))`, and
# take `10 * first_guess["replaced"].clip(0.05)` as its prediction. Cut both up with
# `dl.extract_patches(image, 10, count=2000)`. Are the log odds negative where `in_band` is 1? How few photons are
# enough?


# %% tags=["exercise"]
def poisson_log_odds(counts, F):
    """For each column of `counts` and of positive predictions F, both (d, N), the log odds: (N,)."""
    ...  # your code goes here


check(poisson_log_odds)
