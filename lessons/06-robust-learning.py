# %% [markdown]
# # 06 · How can a dictionary choose its own training data?
#
# **Robust learning by EM** · 45 minutes · needs [05 Which patches to trust](05-which-patches-to-trust.py) · next: [07 Registration](07-registration.py)
#
# By the end you can
#
# 1. explain why expectation-maximisation (EM) climbs a likelihood that it never maximises directly;
# 2. follow paper M's Algorithm 1 round by round;
# 3. reproduce the paper's Figures 2 and 3, and account for both ends of their curves.

# %%
import numpy as np

import dlkit as dl
from dlkit import teach
from dlkit.experiments.noise import NoisyPatches, m_figure_2, m_figure_3
from dlkit.multimodal import confidence as paper
from dlkit.multimodal import em
from dlkit.multimodal.coupled import ssr
from dlkit.teach import Plot, check, slider
from dlkit.teach.views.robust import sigma_sweep

gravel, smooth = dl.datasets.texture_pair()
patches = NoisyPatches.of(gravel[:, :256], smooth[:, :256], level=0.5, count=2000)
X, noisy = patches.X, patches.noisy
standard, clean = patches.standard(), patches.standard(~noisy)

# %% tags=["figure"]
# Figure: the dictionary that we have, and the one that we want
teach.show(
    teach.atoms(standard, "Learned from all the patches", 10, columns=20, width=1.5),
    teach.atoms(clean, "Learned from the sound half alone", 10, columns=20, width=1.5),
)

# %% [markdown]
# We have the dictionary on the left, and want the one on the right. To get it we need to know which patches are sound. Lesson 05 could tell us, given a dictionary and the noise levels $\sigma_0$ and $\sigma_1$, but to estimate those well we need to know
# which patches are sound. The way out of such a circle is to go round it: guess, improve the guess, and repeat. This lesson shows why that works.
#
# ## The likelihood, with the labels unknown
#
# Collect everything to be estimated, the atoms, the codes and the two noise levels, into one symbol $\theta$. Recall that the label $h$ is 0 for a patch that corresponds and 1 for one that does not, and write $p(x, h \mid \theta)$ for the prior of $h$ times the likelihood (M3) of the patch under that story.
# We cannot see $h$, so we add over its two values, and ask for the $\theta$ that makes our patches likeliest:
#
# $$\hat\theta = \arg\max_\theta\; \ell(\theta), \qquad \ell(\theta) = \sum_{i=1}^{N} \log \sum_{h} p(x_i, h \mid \theta) . \tag{M4}$$
#
# (This $\ell(\theta)$ is the paper's name for the log-likelihood of all the data; it is not lesson 05's log odds.) The logarithm of one normal density is a simple quadratic. The logarithm of a *sum* of two is not, and setting its derivative to zero gets us nowhere.
#
# ## A floor that is easy to raise
#
# Lesson 01 replaced a hard objective by an easy bound that touches it. We do so again. Let $q_i(h)$ be *any* guess at the probabilities of patch $i$'s label. The logarithm is concave, so the log of an average is at least the average of the logs:
#
# $$\log \sum_h q_i(h)\, \frac{p(x_i, h \mid \theta)}{q_i(h)} \;\ge\; \sum_h q_i(h) \log \frac{p(x_i, h \mid \theta)}{q_i(h)} .$$
#
# The left side is patch $i$'s term in (M4). Split the logarithm on the right, and add over the patches:
#
# $$\ell(\theta) \;\ge\; \underbrace{\sum_{i,h} q_i(h) \log p(x_i, h \mid \theta)}_{Q(\theta)} \;\;\underbrace{-\;\sum_{i,h} q_i(h) \log q_i(h)}_{\text{entropy of } q} .$$
#
# The two sides are equal when the fraction is the same for both labels, that is, when $q_i$ is the confidence (M6). So **EM** alternates:
#
# - **E-step** (expectation). Set $q_i$ to the confidence under the present $\theta$. Now the floor touches $\ell$.
# - **M-step** (maximisation). Hold $q$ still, and move $\theta$ to the top of the floor. The entropy does not involve $\theta$, so this means maximising $Q$.
#
# The floor rose, and $\ell$ is never below it, so $\ell$ rose too. And $Q$ is easy, since it is a weighted sum of those simple quadratics. For $\sigma_0$, write $q_i$ for $q_i(0)$, and recall that patch $i$ has $d$ pixels and a squared residual $r_i$. Then $Q$ holds
# $\sum_i q_i\,(-r_i / 2\sigma_0^2 - d \log \sigma_0)$, whose derivative vanishes at
#
# $$\sigma_0^2 = \frac{\sum_i q_i\, r_i}{d \sum_i q_i}, \qquad\text{and likewise}\qquad \sigma_1^2 = \frac{\sum_i (1 - q_i)\, v_i}{d \sum_i (1 - q_i)} ,$$
#
# where $v_i$ is what a constant leaves unexplained. Each is a weighted mean square. With three one-pixel patches, $r = (1, 1, 25)$ and $q = (1, 1, 0)$ give $\sigma_0 = 1$, where trusting all three gives 3.
#
# ### Exercise 1: the M-step for a noise level


# %% tags=["exercise"]
def weighted_sigma(energy, q, d):
    """The sigma that best fits patches of d pixels with these squared residuals and weights q."""
    ...  # your code goes here


check(weighted_sigma)

# %% [markdown]
# To draw all this, let $\theta$ be $\sigma_0$ alone. Our patches are 40 single pixels: half have residuals of size about 1, and half are noise with a known $\sigma_1 = 4$.
#
# **Predict.** Start with $\sigma_0$ much too large. Will one M-step reach the peak of $\ell$?

# %%
energies = np.random.default_rng(0).normal(0, np.repeat([1, 4], 20)) ** 2
log_p1 = paper.log_likelihood(energies, 4, 1)


def one_round(sigma0):
    q = paper.confidence(paper.log_likelihood(energies, sigma0, 1), log_p1, 0.5)  # E-step
    return q, paper.fit_sigma(energies, q, 1)  # M-step


# %% tags=["figure"]
# Figure: the likelihood and its floor
candidates = np.linspace(0.3, 3.5, 65)
log_p0 = [paper.log_likelihood(energies, s, 1) for s in candidates]
likelihood = np.array([paper.marginal_log_likelihood(each, log_p1) for each in log_p0])


@slider(present_sigma0=candidates[2:-4:2])
def floor(present_sigma0=2.4):
    q, better = one_round(present_sigma0)
    bound = [paper.lower_bound(q, each, log_p1) for each in log_p0]
    return [
        Plot(
            "E-step: weigh the patches",
            teach.points(np.sqrt(energies), q, colour="blue", size=5),
            x="size of the residual", y="confidence q", ylim=(-0.03, 1.03), width=1,
        ),
        Plot(
            f"M-step: σ₀ moves from {present_sigma0:.2f} to {better:.2f}",
            teach.line(candidates, likelihood, "ℓ"),
            teach.line(candidates, bound, "Q + entropy", "orange"),
            teach.points(present_sigma0, np.interp(present_sigma0, candidates, likelihood), "now", "black", size=6),
            teach.rule(x=better, label="next", colour="green"),
            x="σ₀", y="log-likelihood", ylim=(likelihood.max() - 12, likelihood.max() + 1), width=1.7,
        ),
    ]


# %% [markdown]
# The floor touches $\ell$ at the black dot, and its top lies toward the peak but short of it. Move the slider to the green line a few times, and you are running EM by hand.
#
# The paper calls $Q$ itself the lower bound. It is one, since the entropy is never negative, but it does not touch $\ell$, and the argument above needs it to:

# %%
q, _ = one_round(2.4)
at_present = paper.log_likelihood(energies, 2.4, 1), log_p1
print(f"l           = {paper.marginal_log_likelihood(*at_present):.2f}")
print(f"Q + entropy = {paper.lower_bound(q, *at_present):.2f}")
print(f"Q           = {paper.expected_log_likelihood(q, *at_present):.2f}")

# %% [markdown]
# ## The M-step for the dictionary
#
# The atoms and codes enter $Q$ only through $-\sum_i q_i r_i / 2\sigma_0^2$. To maximise that is to minimise a misfit in which each patch counts by its confidence. The paper adds the penalty, to keep the codes sparse, and rounds each confidence to 0 or 1 with the $\delta$ of (M5), which costs nothing at 200 pixels:
#
# $$\min_{D,\,A} \;\sum_{i=1}^{N} \delta_i \Big( \tfrac12\|x_i - D a_i\|_2^2 + \lambda\|a_i\|_1 \Big) \qquad \text{subject to } \|d_j\|_2 \le 1 \text{ for every atom.} \tag{M7}$$
#
# This is (M1) on the kept patches, so it needs no new solver. Rounded weights make it **hard EM**. Below, a single atom serves two groups of two-pixel patches, and we turn the weight of the strays down by hand.
#
# **Predict.** There are three sound patches to every stray. With all weights equal, will the atom be near the sound direction?

# %%
random = np.random.default_rng(1)
sound = np.outer([0.6, -0.8], random.normal(0, 1.5, 150)) + random.normal(0, 0.12, (2, 150))
strays = np.outer([1, 0.25], random.normal(0, 2.6, 50)) + random.normal(0, 0.5, (2, 50))


def weighted_atom(weight):
    both, weights = np.hstack([sound, strays]), np.repeat([1, weight], [150, 50])
    atom = np.array([[0.6], [-0.8]])
    for _ in range(30):
        codes = dl.encode(both, atom, 0.1)
        atom = dl.update_atoms(atom, (weights * codes) @ codes.T, (weights * codes) @ both.T)
    return atom


# %% tags=["figure"]
# Figure: one atom, with the strays weighted
@slider(height=3.9, weight_of_strays=np.linspace(0, 1, 11))
def pulled(weight_of_strays=1):
    atom = weighted_atom(weight_of_strays)
    return Plot(
        f"The atom is {np.degrees(np.arccos(min(1, abs(atom[:, 0] @ [0.6, -0.8])))):.0f}° from the sound direction",
        teach.points(*sound, "sound", "sky", size=3),
        teach.points(*strays, "strays", "red", size=3),
        teach.line(*(atom * [-9, 9]), "multiples of the atom", "black"),
        x="source pixel", y="target pixel", xlim=(-7, 7), ylim=(-4, 4), equal=True, width=1.8,
    )


# %% [markdown]
# Squared errors give large strays a loud voice, so a minority drags the atom far off. It comes all the way back only when their weight is zero.
#
# One thing is left undefined. When $\delta_i = 0$, (M7) says nothing about that patch's code, yet the next E-step needs it. We code *every* patch afresh, so that a patch rejected by mistake can return.
#
# ## Algorithm 1
#
# 1. Learn a dictionary from all the patches, and start with all of them kept. Unless $\sigma_1$ is given, estimate it from all of them too.
# 2. **E-step.** Code every patch, and find $r_i$ and $v_i$. Estimate $\sigma_0$ from the kept patches. Decide which to keep now, by (M8).
# 3. **M-step.** Improve the dictionary on the kept patches, by (M7). Estimate $\sigma_1$ from the rejected ones, unless it was given.
# 4. Go back to 2, until hardly any patch changes sides.
#
# ### Exercise 2: the E-step
#
# Recall (M8): keep a patch if $r \le (\sigma_0^2 / \sigma_1^2)\, v$.


# %% tags=["exercise"]
def next_kept(r, v, kept, sigma1, d):
    """Estimate sigma0 from the patches `kept` so far, and return the new boolean array by (M8)."""
    ...  # your code goes here


check(next_kept)

# %% [markdown]
# Here is the whole algorithm in the library.

# %%
teach.source(em.em_steps)

# %% [markdown]
# We score a dictionary as the paper does. Predict the unseen right half of the target by (M9), here at stride 5, and add up the squared errors. That is the **sum of squared residuals** (SSR); these residuals are errors of prediction, not the $r_i$.
#
# **Predict.** In the first round, $\sigma_0$ is estimated from all the patches, noise and all. Can that round reject anything? As the dictionary then improves, will more sound patches be kept, or fewer?

# %%
def score(atoms):
    return ssr(patches.predict(atoms, gravel[:, 256:]), smooth[:, 256:])


rounds = dl.take(dl.em_steps(X, standard, 0.3, mean=patches.mean), 8)
errors = [score(state.atoms) for state in rounds]
f"standard method: SSR {score(standard):.0f}; told the true labels: SSR {score(clean):.0f}"


# %% tags=["figure"]
# Figure: Algorithm 1, round by round
def verdict(state):
    return Plot(
        f"σ₀ = {state.sigma0:.3f}: {state.kept[~noisy].mean():.0%} of the gravel kept, {state.kept[noisy].mean():.0%} of the noise",
        teach.points(state.v[~noisy], state.r[~noisy], "gravel", "sky", size=2.5),
        teach.points(state.v[noisy], state.r[noisy], "noise", "red", size=2.5),
        teach.line([0, 40], [0, 40 * (state.sigma0 / state.sigma1) ** 2], "(M8)", "black"),
        x="v: left by a constant", y="r: left by the dictionary", xlim=(0, 35), ylim=(0, 10), width=1.5,
    )


@slider(round_number=range(1, 9))
def algorithm(round_number=1):
    state = rounds[round_number - 1]
    return [verdict(state), teach.atoms(state.atoms, f"After the M-step: SSR {errors[round_number - 1]:.0f}", 10, columns=17, width=1.4)]


# %% [markdown]
# The first round already rejects all of the noise, and the atoms clear up. After that $\sigma_0$ keeps falling and the line sinks with it, so that (M8) discards more and more sound patches of low contrast; here we have enough to spare.
#
# Do not expect any one number to improve in every round. The E-step ignores the penalty, the M-step does not, and (M8) is not quite Bayes' rule, so Algorithm 1 has lost the guarantee of true EM.
#
# ## Break it: the wrong $\sigma_1$
#
# The paper also lets the user fix $\sigma_1$. The true value is 0.2.
#
# **Predict.** What will the final dictionary look like if $\sigma_1$ is 0.1? And if it is 0.4?

# %%
fixed = {sigma1: patches.robust(standard, sigma1) for sigma1 in (0.1, 0.13, 0.15, 0.2, 0.25, 0.4)}
fixed_errors = {sigma1: score(fit.atoms) for sigma1, fit in fixed.items()}


# %% tags=["figure"]
# Figure: the last round, for each fixed sigma1
@slider(sigma1=list(fixed))
def window(sigma1=0.13):
    fit = fixed[sigma1]
    title = f"{'Collapsed: the starting' if fit.collapsed else 'The final'} atoms, SSR {fixed_errors[sigma1]:.0f}"
    return [verdict(fit), teach.atoms(fit.atoms, title, 10, columns=17, width=1.4)]


# %% [markdown]
# With a small $\sigma_1$ the line is so steep that nothing is ever rejected. With a large one, nearly everything is, and (M7) has nothing to learn from; the library then returns the starting atoms, and marks the result `collapsed`.
#
# Both edges can be explained. The first $\sigma_0$, about 0.14, includes the noise, whose $r/v$ is about 0.8. So the noise passes (M8), and nothing ever changes, while $\sigma_1$ is below about $0.14 / \sqrt{0.8} \approx 0.15$.
#
# As for the upper edge: once $\sigma_0$ fits the kept patches, a typical one has $r \approx d\sigma_0^2$, and (M8) becomes $\sqrt{v/d} \ge \sigma_1$. So, roughly, it keeps only patches whose contrast exceeds $\sigma_1$.
#
# ### Exercise 3: foresee a collapse
#
# Compute the share of patches that would pass that test. What does it say about our gravel at $\sigma_1 = 0.4$? Our gravel has had its contrast stretched; would the method work on a faint texture?


# %% tags=["exercise"]
def share_with_contrast(X, sigma1):
    """The share of the columns of X, (d, N), whose pixels have a standard deviation >= sigma1."""
    ...  # your code goes here


check(share_with_contrast)

# %% [markdown]
# ## The paper's Figures 2 and 3
#
# Figure 2 is this experiment, for a range of $\sigma_1$. To save time we use 2,000 patches and six values; `dlkit reproduce m-figure-2` uses more of both.

# %%
figure_2 = m_figure_2(sigmas=list(fixed), count=2000)
sigma_sweep(figure_2)

# %% [markdown]
# The paper finds a gain for $\sigma_1$ between 0.15 and 0.4, and the standard method's error on both sides. We find the same shape and the same lower edge, and the learned $\sigma_1$ is the true 0.2. Our window closes somewhere between 0.25 and 0.4. That edge depends on the contrast of the texture, and the paper does not say which
# texture it used.
#
# Figure 3 repeats the test on microscopy. The paper's electron and confocal images are not public, so our cells stand in.

# %%
figure_3 = m_figure_3(sigmas=list(fixed), count=2000)
sigma_sweep(figure_3)

# %% [markdown]
# The paper's window on its images runs from 0.16 to 0.6. Ours opens at about the same place and closes much sooner, since these cells have less contrast. The gain is smaller than on the gravel: most of this error is (M9)'s own, and no choice of patches removes it. (If the point at 0.13 dips a little, that is because a handful of rejections set off an M-step, which is some extra training.)
#
# ## A sturdier version
#
# `dl.learn_gaussian_em` makes three changes. It uses Bayes' rule in place of (M8). It learns each dictionary afresh, starting from the best-fitted patches, because atoms that were learned from noise go on vouching for noise. And it never rejects a patch whose two halves are both well explained.

# %%
fits = {"Algorithm 1": figure_2.learned, "Gaussian EM": dl.learn_gaussian_em(X)}

# The simple rival: lesson 04's ridge regression, fitted to all the patches.
W = np.linalg.solve(X[:100] @ X[:100].T + np.eye(100), X[:100] @ X[100:].T).T
unseen = dl.extract_patches(gravel[:, 256:], 10, stride=5) - patches.mean[:100]
ridge_error = ssr(
    dl.assemble_patches(W @ unseen + patches.mean[100:], (512, 256), 10, stride=5), smooth[:, 256:]
)

teach.Table(
    [
        {
            "method": name,
            "SSR": score(fit.atoms),
            "gravel kept": fit.kept[~noisy].mean(),
            "noise kept": fit.kept[noisy].mean(),
        }
        for name, fit in fits.items()
    ]
    + [{"method": "standard", "SSR": score(standard)}, {"method": "ridge", "SSR": ridge_error}]
)

# %% [markdown]
# Both match a dictionary that was told the true labels, and both beat ridge regression, which in turn beats the standard method. But the second method keeps the sound patches that the first throws away, so its labels can be believed.
#
# ## Summary
#
# - With hidden labels, the likelihood is a log of a sum. EM raises it by raising a floor that touches it, and the floor is a weighted version of a problem that we can already solve.
# - Algorithm 1 alternates between rejecting patches and learning from the rest. Inside a window of $\sigma_1$ it recovers the clean dictionary, and it can learn $\sigma_1$ for itself.
#
# [Lesson 07](07-registration.py) uses the predictions for what they were meant for: lining images up.
#
# ### Open exercise: learn the prior
#
# We have fixed the prior at a half. It enters $Q$ as $\sum_i \big[ q_i \log(1 - \pi_1) + (1 - q_i)\log \pi_1 \big]$. Derive its M-step, and write one whole round of EM for $\sigma_0$ and $\pi_1$ together. Try it on `energies`. Does the prior matter more for one pixel or for 200?


# %% tags=["exercise"]
def round_with_prior(r, log_p1, sigma0, prior, d):
    """The new (sigma0, prior) after one E-step and one M-step. You may use the module `paper`."""
    ...  # your code goes here


check(round_with_prior)
