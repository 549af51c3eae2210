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
band = damage_band(target, "blank")[1]  # the same rows for every kind

# %% tags=["figure"]
# Figure: five ways to spoil a third of the target
outline = teach.boxes((band[:, 0].argmax(), 0), (band[:, 0].sum(), 192))
teach.show(*(Picture(image, kind, outline) for kind, image in spoiled.items()))

# %% [markdown]
# Real microscopes seldom replace a patch by white noise. A section stretches, so that part of the target is *shifted*, here by about two pixels. It tears, and the place is *replaced* by other tissue. It drifts out of focus and is *blurred*, or bleaches until it is *blank*. Or there is
# so little light that single photons show, which is *Poisson* noise. Without the orange box, could you find the first two?
#
# ## Break it: the paper's E-step
#
# Lesson 06 rejected patches whose squared residual $r$ was large. Let us give its best version, the Gaussian EM, each of these pairs.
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
    fit, edges = gaussian[damage], np.linspace(0, 6, 41)
    return [
        Picture(spoiled[damage], "Training target", outline),
        Plot(
            f"{1 - fit.kept[in_band == 1].mean():.0%} of the damaged patches are rejected",
            teach.histogram(fit.r[in_band == 0], edges, "sound", "sky"),
            teach.histogram(fit.r[in_band == 1], edges, "damaged", "red"),
            x="r: left by the dictionary", y="patches", ylim=(0, 330), width=1.7,
        ),
    ]


# %% [markdown]
# Only Poisson noise stands out, and even that is mostly kept, because such a patch is still far better explained by atoms than by a constant. The others look like sound patches: a stacked dictionary simply learns some atoms for "gravel with a blank" or "gravel with other gravel", and then fits them well.
#
# The trouble is that the code is allowed to *see* the target. A small residual shows that a pair is easy to describe, not that its halves belong together.
#
# ## Ask the source
#
# So hide the target. Predict it from the source alone, and compare the prediction with what is really there. Write $y$ for the target and $f$ for the prediction, each less its local mean so that uneven lighting does not count. Around every pixel, take two local averages, written $\langle \cdot \rangle$, and divide them:
#
# $$s = \frac{\langle (y - f)^2 \rangle}{\langle y^2 + f^2 \rangle} .$$
#
# We call $s$ the **discordance**. The numerator alone would be a poor test, since it is large wherever the image is busy, and small wherever it is faint. The denominator is what the numerator would be if $y$ and $f$ were unrelated, because then $\langle y f \rangle = 0$.
#
# Try two pixels, with the prediction $f = (1, -1)$. A target $y = (1, -1)$ gives $s = 0$. A blank target gives $1/1 = 1$. The opposite target, $(-1, 1)$, gives $4/2 = 2$. Make them all ten times as bright, and nothing changes.
#
# ### Exercise 1: discordance
#
# Take the averages over one patch, and subtract each patch's own mean first.


# %% tags=["exercise"]
def patch_discordance(Y, F):
    """s for each column of the target patches Y and predicted patches F: (N,)."""
    ...  # your code goes here


check(patch_discordance)

# %% [markdown]
# The library averages over a smooth window instead of a square patch, and so gets a value at every pixel.

# %%
teach.source(agreement.discordance)

# %% [markdown]
# We need a predictor, and to begin with we have only a bad one: ridge regression, fitted to the whole damaged pair.
#
# **Predict.** Is a predictor that was taught by the damage good enough to find the damage? What goes wrong if the window is very narrow, or very wide?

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
    edges = np.linspace(0, 1.5, 46)
    return [
        Picture(s, "Discordance s", outline, limits=(0, 1.2), colours="viridis", bar=""),
        Plot(
            f"Median: {np.median(s[~band]):.2f} outside the band, {np.median(s[band]):.2f} inside",
            teach.histogram(s[~band], edges, "outside", "sky"),
            teach.histogram(s[band], edges, "inside", "red"),
            x="s", y="pixels", log="y", ylim=(10, 3e4), width=1.6,
        ),
    ]


# %% [markdown]
# Every kind of damage now shows, since two thirds of the pair still taught the right rule. A narrow window is fooled by chance agreements, and a wide one smears the band's edges; we use 6 pixels, and so assume that damage comes in connected regions.
#
# ## EM again
#
# To turn $s$ into a confidence we tell two stories, as in lesson 05. Where the pair corresponds, $s$ is normal, with a mean and a spread that we learn. Where it does not, $s$ is equally likely anywhere from 0 to 2, with density $\tfrac12$. Then (M6) gives the confidence and (M5) the decision, and the M-step refits the predictor to the kept pixels.
#
# One precaution matters. A predictor fitted to everything is a compromise, and makes sound and damaged regions look more alike than they are. So the first two rounds trust only the third of the pixels that agree best.
#
# **Predict.** We shift a band of the target by two pixels, and make the band wider and wider. What happens when it covers more than half of the image?

# %%
shares = [0.2, 0.33, 0.5, 0.67, 0.8]
cases = {share: damage_band(target, "shifted", share) for share in shares}
runs = {
    share: dl.take(agreement.agreement_steps(Pairs.of(source, image, 10)), 4)
    for share, (image, _) in cases.items()
}


# %% tags=["figure"]
# Figure: the cross-modal EM, round by round
@slider(round_number=range(1, 5), share_shifted=shares)
def rounds(round_number=4, share_shifted=0.33):
    (image, rows), state = cases[share_shifted], runs[share_shifted][round_number - 1]
    box, trust = teach.boxes((rows[:, 0].argmax(), 0), (rows[:, 0].sum(), 192), "red"), state.confidence[0]
    return [
        Picture(image, "Target, shifted in the box", box),
        Picture(state.discordance[0], "Discordance", box, limits=(0, 0.6), colours="viridis", bar=""),
        Picture(trust, f"Confidence: {np.mean(trust[rows] < 0.5):.0%} of the box rejected", box, colours="cividis", bar=""),
    ]


# %% [markdown]
# Up to a half, the band is found, and once the precaution is lifted nearly all the rest is trusted again. Beyond that the verdict flips: the shifted part is now the majority, "blur, invert and shift" is a perfectly good rule, and it is the sound part that breaks it. No method can know which alignment you meant.
#
# Does finding the damage pay? Here is the error of ridge regression on a clean, unseen region, for a third of the target spoiled in each way.

# %%
def rmse(estimate, truth):
    return np.sqrt(np.mean((estimate - truth) ** 2))


def test_error(image, confidence):
    predictor = learn_predictor(source, image, "ridge", confidence=confidence, count=5000)
    return rmse(predictor.predict(gravel[320:448, 320:448]), smooth[320:448, 320:448])


payoff = {}
for kind, image in spoiled.items():
    trust = dl.take(agreement.agreement_steps(Pairs.of(source, image, 10)), 4)[-1].confidence
    choices = {"trusting everything": None, "with this E-step": trust, "told the true band": [1.0 - band]}
    payoff[kind] = {name: test_error(image, confidence) for name, confidence in choices.items()}
teach.Table([{"RMSE": kind, **row} for kind, row in payoff.items()])

# %% [markdown]
# In every case the E-step does as well as being told where the damage is.
#
# ## A better predictor
#
# Now the other weakness. On the cells, (M9) was hardly better than a constant, and lesson 04 gave the reason: flip the sign of a source patch, and the prediction flips too. The smallest case has one pixel, the target $y = |x|$ and the atom $d = 1$. The patches $x = 2$ and $x = -2$ have the codes 2 and $-2$, and no
# one number $D_2$ turns both into 2.
#
# Instead, use two atoms, $+1$ and $-1$, and allow only **non-negative codes**. The two patches become $(2, 0)$ and $(0, 2)$, and $D_2 = (1, 1)$ predicts both exactly. A pattern and its negative are now separate atoms, each with its own meaning in the target.
#
# Then **refit** $D_2$. It was learned for codes that had seen the target, so replace it by the ridge regression of the targets on the codes that we will really have, which come from the source alone.
#
# **Predict.** Below, a source patch has two pixels and lies on a circle, and the target is a bumpy function of its angle. Will signed codes follow the bumps if we give them enough atoms?

# %%
angles = np.linspace(0, 2 * np.pi, 240, endpoint=False)
circle = np.array([np.cos(angles), np.sin(angles)])
bumps = np.abs(np.sin(angles)) + 0.4 * np.cos(3 * angles)


def refitted(n_atoms, positive):
    spread = np.arange(n_atoms) * (2 if positive else 1) * np.pi / n_atoms
    A = dl.encode(circle, np.array([np.cos(spread), np.sin(spread)]), 0.05, positive=positive)
    features = np.vstack([A, np.ones(240)])  # the row of ones lets the fit have a constant term
    return np.linalg.lstsq(features.T, bumps)[0] @ features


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
            x="angle of the source patch, degrees", y="target", ylim=(-0.5, 1.6),
        )
        for name, fit in fits.items()
    ]


# %% [markdown]
# With signed codes, opposite patches must get opposite predictions (about a constant), and no number of atoms mends that. Non-negative codes draw the curve piece by piece, and more atoms mean more pieces.
#
# ### Exercise 2: non-negative codes from a signed solver
#
# When every atom comes with its negative, non-negative coding is the signed lasso in disguise. Given the signed lasso code $a$ for the atoms $D$, write down the non-negative code for the atoms $[D, -D]$, which has the same fit and the same penalty.


# %% tags=["exercise"]
def split_signs(A):
    """The codes for the doubled dictionary [D, -D], from the codes A for D: (2 * atoms, N)."""
    ...  # your code goes here


check(split_signs)

# %% [markdown]
# Besides the E-step, the non-negative codes and the refit, `dl.learn_multimodal` has three more parts.
#
# 1. **Context.** A nucleus is wider than a patch. So each patch is also described by codes of its neighbourhood at three scales, 6, 12 and 24 pixels across.
# 2. **The simple rivals, built in.** The regression sees the source's pixels too, and a lookup table from source value to target value. So it can represent whatever they can.
# 3. **A second pass.** The same is done again with codes of the first prediction, which teaches it what shapes the target tends to have.
#
# Back to the cells of lesson 04, with the same training half and the same test region. The fitted model shows its atoms, its confidence, and a quick estimate of its error on a few squares of the training pair that it hid from itself.

# %%
light, nuclei = dl.datasets.microscopy()
train, test = np.s_[9, :, :288], np.s_[9, :, 330:540]
model = dl.learn_multimodal(light[train], nuclei[train])
model

# %% [markdown]
# The confidence is high almost everywhere, as it should be for a pair from one microscope. The quick estimate puts nearest patches level with the dictionary, or slightly ahead, but it is rough: it learns from few patches, and its squares hold only a few nuclei. For a firmer comparison we use the test region. Each rival tunes its own settings on the training half. "Nearest patches" averages the targets of the most
# similar training patches, and "ridge on both" sees the source and the lookup table's answer.

# %%
guesses = {
    name: learn_predictor(light[train], nuclei[train], name).predict(light[test])
    for name in ("lookup table", "ridge", "ridge on both", "nearest patches")
}
guesses["(M9)"] = dl.learn_coupled(light[train], nuclei[train]).predict(light[test])
guesses["learn_multimodal"] = model.predict(light[test])
cell_errors = {name: rmse(guess, nuclei[test]) for name, guess in guesses.items()}


# %% tags=["figure"]
# Figure: six predictions of the same nuclei
@slider(method=list(guesses))
def contest(method="learn_multimodal"):
    return [
        Picture(light[test], "Source"),
        Picture(nuclei[test], "True nuclei", limits=(0, 0.4)),
        Picture(guesses[method], f"RMSE {cell_errors[method]:.4f}", limits=(0, 0.4)),
    ]


# %% [markdown]
# The new predictor has the lowest error, and its picture has nuclei in it. The margin over nearest patches is modest: it still misses some nuclei and invents others, and it makes most of them too faint. For registration it is enough to have most of them in the right *places*, as lesson 07 showed.
#
# ### Exercise 3: a rival of your own
#
# Always try the simplest thing. Write the lookup table for images whose source takes only the whole values 0 to `levels - 1`, each at least once. Why is it hopeless on the cells? Would it be for two kinds of MRI scan, in which each tissue has its own brightness?


# %% tags=["exercise"]
def lookup_table(source, target, levels):
    """For each source value, the mean of the target over the pixels that have it: (levels,)."""
    ...  # your code goes here


check(lookup_table)

# %% [markdown]
# ## Summary
#
# - A residual that is allowed to see the target finds only damage that is hard to describe. To find damage that is *wrong*, predict the target from the source and compare.
# - That works when the damage is connected and is a minority. The loop has the shape of EM, though not its guarantee.
# - Non-negative codes and a refit let a dictionary follow relations that no linear map can.
#
# That completes paper M. [Lesson 09](09-inverse-problems.py) begins the second paper, in which a dictionary is trained for what it has to *do*, not for how well it fits.
#
# ### Open exercise: a Poisson E-step
#
# The paper closes by suggesting other noise models. At low light a pixel records a whole number $k$ of photons, and if the expected number is $f$, then
#
# $$\log p(k \mid f) = k \log f - f - \log k! \,.$$
#
# Keep the two stories of lesson 05: the expected counts are either the prediction $f$, or the patch's own mean count at every pixel. Write the log odds of the first against the second, for equal priors. No $\sigma$ is needed, and the factorials cancel.
#
# Then explore. Make counts with `np.random.default_rng(0).poisson(10 * spoiled["replaced"].clip(0))`, and take `10 * first_guess["replaced"].clip(0.05)` as the prediction. Does the sign of the log odds find the band? How few photons are enough?


# %% tags=["exercise"]
def poisson_log_odds(counts, F):
    """For each column of `counts` and of positive predictions F, both (d, N), the log odds: (N,)."""
    ...  # your code goes here


check(poisson_log_odds)
