# %% [markdown]
# # 05 · Which patches can we trust?
#
# **Confidence** · 45 minutes · needs [04 Two modalities, one code](04-two-modalities.py) and the normal distribution · next: [06 Robust learning by EM](06-robust-learning.py)
#
# By the end you can
#
# 1. turn a patch's residual into the probability that its two halves correspond;
# 2. compute that probability without overflow;
# 3. read the decision as a threshold, and say how the paper's threshold differs from Bayes' rule.

# %%
import numpy as np

import dlkit as dl
from dlkit import teach
from dlkit.experiments.noise import NoisyPatches
from dlkit.multimodal import confidence as paper
from dlkit.teach import Picture, Plot, check, slider

gravel, smooth = dl.datasets.texture_pair()
patches = NoisyPatches.of(gravel[:, :256], smooth[:, :256], level=0.5, count=2000)
X, noisy = patches.X, patches.noisy  # stacked patches, (200, 2000), and which of them are noise
D = patches.standard()  # 100 atoms, learned from all of them with penalty 0.3
A = dl.encode(X, D, 0.3)

# %% tags=["figure"]
# Figure: training patches, and what the dictionary makes of them
def side_by_side(columns):
    tiles = np.pad(columns[:, :20].T.reshape(20, 20, 10), ((0, 0), (0, 0), (1, 1)), constant_values=9)
    return np.hstack(list(tiles))


teach.show(*(
    [Picture(side_by_side(columns), title, limits=(-0.5, 0.5), width=3)]
    for title, columns in {"Twenty stacked patches x": X, "Their fits D a": D @ A, "Their residuals": X - D @ A}.items()
))

# %% [markdown]
# This is paper M's test problem. Of 2,000 stacked patches from the gravel pair, a random half have been replaced by noise: a constant close to the mean, plus
# independent normal noise of standard deviation 0.2 at every pixel. (As in the paper, pixels now stay on their scale of 0 to 1; we only subtract each modality's mean.)
#
# You can pick out the noise at a glance, and the bottom row suggests how a program could: the dictionary fits gravel well and noise badly. But how large a residual is *too* large?
# We could guess a limit for every new pair of images. It is better to say what we believe about each kind of patch, and let probability find the limit.
#
# ## Two stories for every patch
#
# Give each patch a hidden label $h$. The paper tells one story for each value:
#
# - $h = 0$, **the halves correspond.** The patch is $Da$ plus a little noise, of standard deviation $\sigma_0$ per pixel.
# - $h = 1$, **they do not.** The patch is a constant $\mu$ plus noise, of standard deviation $\sigma_1$.
#
# Each story gives the patch a probability density, called its **likelihood**:
#
# $$p(x \mid h = 0) = \mathcal N(x;\, Da,\, \sigma_0^2), \qquad p(x \mid h = 1) = \mathcal N(x;\, \mu \mathbf 1,\, \sigma_1^2) . \tag{M3}$$
#
# Here $\mathbf 1$ is a column of ones, and $\mathcal N(x; m, \sigma^2)$ is the density of $d$ independent normal values with means $m$. It is a product of $d$ bell curves, so its logarithm is a sum:
#
# $$\log \mathcal N(x;\, m,\, \sigma^2) = -\frac{\|x - m\|_2^2}{2\sigma^2} \;-\; d \log\big(\sigma\sqrt{2\pi}\big).$$
#
# The first term rewards a close fit. The second is the price of a vague story: a wide bell curve has to be a low one. The patch enters only through a squared distance, so two numbers are all that we need to keep.
#
# | symbol | meaning | in code |
# |---|---|---|
# | $d$ | pixels in a stacked patch, here 200 | `d` |
# | $r = \Vert x - Da \Vert_2^2$ | what the dictionary leaves unexplained | `r` |
# | $v = \Vert x - \mu\mathbf 1 \Vert_2^2$ | what a constant leaves unexplained | `v` |
# | $\sigma_0$, $\sigma_1$ | the noise in each story | `sigma0`, `sigma1` |
#
# These are the paper's letters, so take care: a plain $d$ now counts pixels (atoms keep their subscript), and $r$ and $v$ are single numbers, not the vectors of earlier lessons. The paper writes one $\mu$ for all patches in equation 3 and one for each patch later; we use each patch's own mean.
#
# ### Exercise 1: the log-likelihood


# %% tags=["exercise"]
def log_density(energy, sigma, d):
    """log N for d pixels whose squared distances from their means add up to `energy`."""
    ...  # your code goes here


check(log_density)

# %% [markdown]
# **Predict.** A patch has $r / d = 0.01$. Is it likeliest under a very small $\sigma_0$, a very large one, or something between?

# %% tags=["figure"]
# Figure: the two terms of the log-likelihood
pixel_axis, widths = np.linspace(-0.5, 0.5, 201), np.linspace(0.04, 0.3, 27)
sample = np.random.default_rng(0).normal(size=200)
sample *= 0.1 / np.sqrt(np.mean(sample**2))


@slider(sigma=widths)
def bell(sigma=0.2):
    curve = np.exp(paper.log_likelihood(pixel_axis**2, sigma, 1))
    return [
        Plot(
            "The 200 pixels of one residual",
            teach.histogram(sample, np.linspace(-0.5, 0.5, 21), "pixels", "sky"),
            teach.line(pixel_axis, 200 * 0.05 * curve, "what the story expects"),
            x="residual at a pixel", y="pixels", ylim=(0, 105),
        ),
        Plot(
            f"log-likelihood {paper.log_likelihood(2.0, sigma, 200):.0f}",
            teach.line(widths, -2 / (2 * widths**2), "fit term", "green", "--"),
            teach.line(widths, paper.log_likelihood(0, widths, 200), "width term", "orange", "--"),
            teach.line(widths, paper.log_likelihood(2.0, widths, 200), "sum"),
            teach.rule(x=sigma),
            x="σ", y="log-likelihood", ylim=(-400, 500),
        ),
    ]


# %% [markdown]
# A narrow story cannot explain the outlying pixels, and a wide one wastes its probability on values that never occur. The slopes of the two terms cancel, and their sum peaks, at $\sigma = 0.1$, which is $\sqrt{r/d}$, where the curve fits the histogram.
#
# ## Bayes' rule
#
# We know how likely the patch is under each story, and we want the reverse: how likely each story is, given the patch. Let $\pi_1$ be the **prior**, the share of patches that we expect not to correspond. (The paper calls it $\pi$.) Weight each
# likelihood by its prior, and divide by the total:
#
# $$p(h = 1 \mid x) = \frac{\pi_1\, p(x \mid h = 1)}{\pi_1\, p(x \mid h = 1) + (1 - \pi_1)\, p(x \mid h = 0)}, \tag{M2}$$
#
# $$p(h = 0 \mid x) = \frac{(1 - \pi_1)\, p(x \mid h = 0)}{\pi_1\, p(x \mid h = 1) + (1 - \pi_1)\, p(x \mid h = 0)} . \tag{M6}$$
#
# They add up to one. We call the second the **confidence**, and keep a patch if it is at least a half:
#
# $$\delta(p) = \begin{cases} 1 & \text{if } p \ge 0.5, \\ 0 & \text{otherwise.} \end{cases} \tag{M5}$$
#
# Take one pixel per modality, the atom $(0.6, -0.8)$ of lesson 04, no penalty, $\sigma_0 = \sigma_1 = 1$ and $\pi_1 = \tfrac12$. The patch $(1, -1)$ has weight $1.4$ and residual $(0.16, 0.12)$, so $r = 0.04$. Its mean is zero, so $v = 2$. Everything else cancels, and the
# confidence is $e^{-0.02} / (e^{-0.02} + e^{-1}) = 0.73$: keep it. The patch $(1, 1)$ is a perfect constant, with $v = 0$ and $r = 1.96$, and gets $0.27$.
#
# So there are two lines in the plane, the multiples of the atom and the constants, and each story claims the patches near its own.
#
# **Predict.** As $\sigma_1$ grows, does the second story claim more of the plane or less? What happens at the origin, where both fit perfectly?

# %%
atom = np.array([[0.6], [-0.8]])
side = np.linspace(-4, 4, 121)
plane = np.array(np.meshgrid(side, side[::-1])).reshape(2, -1)  # every two-pixel patch
plane_r, plane_v = paper.residual_energy(plane, atom, atom.T @ plane), paper.centred_energy(plane)


def plane_confidence(sigma1, prior):
    return paper.confidence(
        paper.log_likelihood(plane_r, 1, 2), paper.log_likelihood(plane_v, sigma1, 2), prior
    )


# %% tags=["figure"]
# Figure: the confidence of every two-pixel patch
@slider(height=3.9, sigma1=np.geomspace(0.25, 4, 17), prior=np.linspace(0.05, 0.95, 19))
def two_lines(sigma1=1, prior=0.5):
    trust = plane_confidence(sigma1, prior).reshape(121, 121)

    def shaded(values):
        return lambda ax: ax.imshow(values, extent=(-4, 4, -4, 4), cmap="cividis", vmin=0, vmax=1)

    frame = {"x": "source pixel", "y": "target pixel", "xlim": (-4, 4), "ylim": (-4, 4), "equal": True}
    lines = teach.line([-3, 3], [4, -4], "the atom", "black"), teach.line([-4, 4], [-4, 4], "constants", "sky", "--")
    return [
        Plot("(M6): blue is 0, yellow is 1", shaded(trust), *lines, **frame),
        Plot("(M5): yellow is kept", shaded(paper.decide(trust)), *lines, **frame),
    ]


# %% [markdown]
# A wider second story claims more of the outskirts, but loses the centre, where the sharper story fits just as well and is rewarded for being sharp. The prior moves the border too, and most where the evidence is weak.
#
# ## Break it: two hundred pixels
#
# Real patches multiply 200 bell curves together. Let us evaluate (M6) just as it is written, for a clean patch that the dictionary fits to within 0.003 per pixel, and for a patch that suits neither story.

# %%
with np.errstate(all="ignore"):
    for name, (r_one, v_one) in {
        "a very good fit": (200 * 0.003**2, 8.0),
        "far from both": (30.0, 90.0),
    }.items():
        p0, p1 = (
            np.exp(paper.log_likelihood(r_one, 0.003, 200)),
            np.exp(paper.log_likelihood(v_one, 0.2, 200)),
        )
        print(f"{name}: p(x|h=0) = {p0:.3g}, p(x|h=1) = {p1:.3g}, confidence = {p0 / (p0 + p1)}")

# %% [markdown]
# A float64 holds numbers from about $e^{-745}$ to $e^{709}$. One patch overflows and the other underflows, and both answers are `nan`, "not a number". The cure is never to form the densities. Divide the top and bottom of (M6) by the top:
#
# $$p(h = 0 \mid x) = \frac{1}{1 + e^{-\ell}}, \qquad \ell = \log p(x \mid h = 0) - \log p(x \mid h = 1) + \log\frac{1 - \pi_1}{\pi_1} .$$
#
# The number $\ell$ is the **log odds** that the patch corresponds. Only a *difference* of logarithms is ever exponentiated, and if that overflows, the answer is $1/\infty = 0$, which is right.
#
# ### Exercise 2: confidence in the log domain


# %% tags=["exercise"]
def safe_confidence(log_p0, log_p1, prior):
    """(M6) from arrays of the two log-likelihoods, which may be in the thousands."""
    ...  # your code goes here


check(safe_confidence)

# %% [markdown]
# This is the library's, compiled by numba. We apply it to the 2,000 patches. For now we cheat, and use the true labels to set $\sigma_0$; the next lesson does without them.

# %%
teach.source(paper.confidence)

# %%
r = paper.residual_energy(X, D, A)
v = paper.centred_energy(X + patches.mean)  # the paper takes v from the raw pixels
sigma0 = np.sqrt(r[~noisy].mean() / 200)

trust = paper.confidence(paper.log_likelihood(r, sigma0, 200), paper.log_likelihood(v, 0.2, 200), 0.5)
undecided = np.sum((trust > 0.01) & (trust < 0.99))
print(f"sigma0 = {sigma0:.3f}; wrong decisions: {np.sum(paper.decide(trust) == noisy)}")
print(f"confidences between 0.01 and 0.99: {undecided}")

# %% [markdown]
# Two hundred pixels are two hundred witnesses, so the log odds run into the hundreds and the confidence is all but exactly 0 or 1. Rounding it by (M5) loses nothing, and the prior hardly matters.
#
# ## The decision as a threshold
#
# Keeping a patch means $\ell \ge 0$. With $\pi_1 = \tfrac12$, put the log-likelihoods into $\ell$:
#
# $$\ell = \frac{v}{2\sigma_1^2} - \frac{r}{2\sigma_0^2} + d \log\frac{\sigma_1}{\sigma_0} \;\ge\; 0 \qquad\Longleftrightarrow\qquad r \;\le\; \frac{\sigma_0^2}{\sigma_1^2}\, v \;+\; 2 d\, \sigma_0^2 \log\frac{\sigma_1}{\sigma_0} .$$
#
# This is the limit on the residual that we were looking for, and it is higher for a patch of more contrast. The paper prints it as
#
# $$r \;\le\; \frac{\sigma_0^2}{\sigma_1^2}\, v \;=\; c\, v , \tag{M8}$$
#
# which has a pleasant reading: keep a patch if the dictionary leaves no more than a share $c$ of what a constant would leave. But it has **lost the last term**, the one that came from the heights of the two bell curves. The rules agree when $\sigma_0 = \sigma_1$, as in our small case. Here they do not:

# %%
by_bayes, by_m8 = paper.bayes_rule(r, v, sigma0, 0.2, 200), paper.threshold_rule(r, v, sigma0, 0.2)
print(f"The lost term is {200 * np.log(0.2 / sigma0):.0f} in the log odds.")
print(f"The two rules disagree on {np.sum(by_bayes != by_m8)} patches.")

# %% [markdown]
# Each rule is a straight line in the plane of $v$ and $r$, and keeps whatever lies below it. The line of (M8) passes through the origin.
#
# **Predict.** Which sound patches will (M8) throw away by mistake: those of high contrast, or of low? What does each rule do when $\sigma_1$ is far too large?

# %% tags=["figure"]
# Figure: the two rules on real patches
sigmas = np.geomspace(0.05, 1.6, 26)
rejected = {
    "Bayes": [1 - paper.bayes_rule(r, v, sigma0, s, 200).mean() for s in sigmas],
    "(M8)": [1 - paper.threshold_rule(r, v, sigma0, s).mean() for s in sigmas],
}


@slider(height=3.9, sigma1=sigmas)
def two_rules(sigma1=0.2):
    ends = np.array([0, 40])
    limit = (sigma0 / sigma1) ** 2 * ends
    return [
        Plot(
            "Each rule keeps what lies below its line",
            teach.points(v[~noisy], r[~noisy], "gravel", "sky", size=2.5),
            teach.points(v[noisy], r[noisy], "noise", "red", size=2.5),
            teach.line(ends, limit + 400 * sigma0**2 * np.log(sigma1 / sigma0), "Bayes", "black"),
            teach.line(ends, limit, "(M8)", "orange"),
            x="v: left by a constant", y="r: left by the dictionary", xlim=(0, 35), ylim=(0, 10), width=1.6,
        ),
        Plot(
            "Half should be rejected",
            teach.line(sigmas, rejected["Bayes"], "Bayes", "black"),
            teach.line(sigmas, rejected["(M8)"], "(M8)", "orange"),
            teach.rule(x=sigma1),
            x="σ₁", y="share rejected", log="x", ylim=(-0.03, 1.03),
        ),
    ]


# %% [markdown]
# At the true $\sigma_1 = 0.2$, Bayes' line runs through the empty space between the clouds, while (M8) cuts off over a quarter of the gravel, the patches of low contrast. As $\sigma_1$ grows, (M8) comes to reject everything, whereas Bayes' rule comes to
# reject nothing, since so vague a story explains no patch well.
#
# At the other end the two rules agree. When $\sigma_1$ is very small, the second story is so strict that it explains nothing, not even the noise, and both rules keep every patch. In between, Bayes' rule is right over a wide
# range of $\sigma_1$, and (M8) only over a narrow one, which does not even hold the true value.
#
# The paper reports that a large $\sigma_1$ rejects everything, so its experiments probably used (M8) as printed. The library offers both rules.
#
# ### Exercise 3: score a rule
#
# Two shares describe a detector. Its **precision** is the share of the rejected patches that really are noise. Its **recall** is the share of the noise that was rejected. Compute both, and then try your function on `by_m8` and `by_bayes`.


# %% tags=["exercise"]
def precision_and_recall(kept, noisy):
    """The pair (precision, recall), from two boolean arrays with one entry per patch."""
    ...  # your code goes here


check(precision_and_recall)

# %% [markdown]
# ## Summary
#
# - Each patch has two possible stories, "dictionary plus a little noise" and "constant plus noise". Bayes' rule turns their likelihoods into a confidence.
# - Densities of 200 pixels can overflow, so work with log odds. They are so large that the confidence is in effect a yes or a no.
# - The decision is a straight line in the plane of $v$ and $r$. The paper's line, (M8), lacks an offset, and so discards sound patches of low contrast.
#
# We cheated twice: we knew $\sigma_1$, and we took $\sigma_0$ from the true labels. And our dictionary is still the one that was learned from noise. [Lesson 06](06-robust-learning.py) mends all three with one loop.
#
# ### Open exercise: unequal stakes
#
# The cut at one half in (M5) assumes that both mistakes cost the same. But we have patches to spare, and lesson 04 showed how much harm a little noise does. Suppose that keeping a noise patch costs `stakes` times as much as discarding a sound one. Make the choice with the lower expected
# cost. Then explore: how high must the stakes be before any decision about our 2,000 patches changes? Would it be the same for patches of 2 × 2 pixels?


# %% tags=["exercise"]
def keep_at_stakes(log_odds, stakes):
    """Which patches to keep, as a boolean array, from the log odds that each corresponds."""
    ...  # your code goes here


check(keep_at_stakes)
