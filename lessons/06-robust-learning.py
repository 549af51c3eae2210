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
from dlkit.multimodal.coupled import ssr
from dlkit.teach import Plot, check, slider
from dlkit.teach.views.robust import sigma_sweep

gravel, smooth = dl.datasets.texture_pair()
patches = NoisyPatches.of(gravel[:, :256], smooth[:, :256], level=0.5, count=2000)
X, noisy = patches.X, patches.noisy  # lesson 05's patches: half of them are noise
standard = patches.standard()  # atoms learned from all the patches
clean = patches.standard(~noisy)  # and from the sound ones alone

# %% tags=["figure"]
# Figure: the dictionary that we have, and the one that we want
teach.show(
    teach.atoms(standard, "Learned from all the patches", 10, columns=20, width=1.5),
    teach.atoms(clean, "Learned from the sound half alone", 10, columns=20, width=1.5),
)

# %% [markdown]
# The **standard** method of lesson 04 trusts every patch, and gives the dictionary on the left. We want a **robust**
# method, which gives the one on the right from the same spoiled data.
#
# For that we must know which patches are sound. Lesson 05 could tell us, given a dictionary and the noise levels
# $\sigma_0$ and $\sigma_1$; but to estimate those, we must know which patches are sound. The way out of such a circle
# is to go round it: guess, improve the guess, and repeat. This lesson shows why that works.
#
# ## The likelihood, with the labels unknown
#
# Collect all the unknowns (the atoms, the codes, $\sigma_0$ and $\sigma_1$) into one symbol, $\theta$. Given
# $\theta$, each patch has a prior times a likelihood under each of lesson 05's stories. Give these two numbers short
# names:
#
# $$P_0 = (1 - \pi_1)\; p(x \mid h = 0), \qquad P_1 = \pi_1\; p(x \mid h = 1) .$$
#
# We cannot see which story is true, so the density of the patch is their sum, $P_0 + P_1$. The best $\theta$ makes
# our $N$ patches likeliest. Their densities multiply, so the logarithms add:
#
# $$\hat\theta = \arg\max_\theta\; \ell(\theta), \qquad \ell(\theta) = \sum_{i=1}^{N} \log \big(P_{0,i} + P_{1,i}\big) . \tag{M4}$$
#
# This $\ell$ is the log-likelihood of all the data, and has nothing to do with the $\ell_1$ norm. It is hard to
# maximise. The logarithm of one normal density is a simple quadratic, but the logarithm of a *sum* of two does not
# simplify.
#
# ## A floor that is easy to raise
#
# Lesson 01 replaced a hard objective by an easy bound that touches it. We do so again. Take one patch, and let $q$ be
# *any* guess at the probability that it is sound. Write $P_0 + P_1$ as an average, with weights $q$ and $1 - q$. The
# logarithm curves downward, so the log of an average is at least the average of the logs:
#
# $$\log\Big(q\,\frac{P_0}{q} + (1 - q)\,\frac{P_1}{1 - q}\Big) \;\ge\; q \log\frac{P_0}{q} + (1 - q) \log\frac{P_1}{1 - q} .$$
#
# Try $P_0 = 3$ and $P_1 = 1$, so that the left side is $\log 4 = 1.39$. The guess $q = \tfrac12$ makes the right side
# $\tfrac12\log 6 + \tfrac12\log 2 = 1.24$. The guess $q = \tfrac34$ makes both fractions 4, and the two sides equal.
# That always happens at $q = P_0 / (P_0 + P_1)$, which is the confidence (M6).
#
# Split the logarithms on the right and add over the patches, each with its own $q_i$. We get a floor under $\ell$:
#
# $$\ell(\theta) \;\ge\; Q(\theta) + \text{entropy}, \qquad Q(\theta) = \sum_i \big[q_i \log P_{0,i} + (1 - q_i) \log P_{1,i}\big] .$$
#
# The **entropy** is the remainder, $-\sum_i \big[q_i \log q_i + (1 - q_i)\log(1 - q_i)\big]$. All that matters is
# that it does not involve $\theta$. **Expectation-maximisation** (EM) alternates two steps:
#
# - **E-step.** Set each $q_i$ to the confidence under the present $\theta$. Now the floor touches $\ell$.
# - **M-step.** Hold the $q_i$ still, and move $\theta$ to the top of the floor, by maximising $Q$.
#
# We started on $\ell$, we climbed the floor, and $\ell$ is never below the floor. So $\ell$ cannot have fallen.
#
# And $Q$ is easy, since no sum is left inside a logarithm. Recall that a patch has $d$ pixels, that $r_i$ is what the
# dictionary leaves unexplained, and that $v_i$ is what a constant leaves. The part of $Q$ that involves $\sigma_0$ is
# $\sum_i q_i\,(-r_i / 2\sigma_0^2 - d \log \sigma_0)$. Its derivative,
# $\sum_i q_i\,(r_i / \sigma_0^3 - d / \sigma_0)$, vanishes at
#
# $$\sigma_0^2 = \frac{\sum_i q_i\, r_i}{d \sum_i q_i}, \qquad\text{and likewise}\qquad \sigma_1^2 = \frac{\sum_i (1 - q_i)\, v_i}{d \sum_i (1 - q_i)} .$$
#
# Each is a weighted mean of squared errors per pixel.
#
# ### Exercise 1: the M-step for a noise level
#
# With $d = 1$, $r = (1, 1, 25)$ and $q = (1, 1, 0)$ you should get $\sigma_0 = 1$. Trusting all three patches gives
# 3.


# %% tags=["exercise"]
def weighted_sigma(energy, q, d):
    """The sigma that best fits patches of d pixels with these squared residuals and weights q."""
    ...  # your code goes here


check(weighted_sigma)

# %% [markdown]
# To draw all this, let $\theta$ be $\sigma_0$ alone. Our "patches" are 40 single numbers, which both stories expect
# to be near zero, so $r = v = x^2$. Twenty are sound, with a standard deviation of 1, and twenty are noise, with a
# known $\sigma_1 = 4$.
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
            teach.points(np.sqrt(energies[20:]), q[20:], "noise", "red", size=5),
            teach.points(np.sqrt(energies[:20]), q[:20], "sound", "sky", size=5),
            x="size of the patch, |x|", y="confidence q", ylim=(-0.03, 1.03), width=1,
        ),
        Plot(
            f"M-step: σ₀ moves from {present_sigma0:.2f} to {better:.2f}",
            teach.line(candidates, likelihood, "ℓ"),
            teach.line(candidates, bound, "the floor, Q + entropy", "orange"),
            teach.points(present_sigma0, np.interp(present_sigma0, candidates, likelihood), "now", "black", size=6),
            teach.rule(x=better, label="next", colour="green"),
            x="σ₀", y="log-likelihood", ylim=(likelihood.max() - 12, likelihood.max() + 1), width=1.7,
        ),
    ]


# %% [markdown]
# The floor touches $\ell$ at the black dot, and its top lies toward the peak but short of it. Move the slider to the
# green line a few times, and you are running EM by hand.
#
# The paper calls $Q$ itself the lower bound. It is one, since the entropy is never negative, but it does not touch
# $\ell$, and our argument needs a floor that touches:

# %%
q, _ = one_round(2.4)
at_present = paper.log_likelihood(energies, 2.4, 1), log_p1
print(f"ℓ           = {paper.marginal_log_likelihood(*at_present):.2f}")
print(f"Q + entropy = {paper.lower_bound(q, *at_present):.2f}")
print(f"Q           = {paper.expected_log_likelihood(q, *at_present):.2f}")

# %% [markdown]
# ## The M-step for the dictionary
#
# The atoms and codes enter $Q$ only through $-\sum_i q_i r_i / 2\sigma_0^2$. To maximise that is to minimise a misfit
# in which each patch counts by its confidence. The paper adds the penalty, to keep the codes sparse. It also rounds
# each $q_i$ to $\delta_i = 0$ or $1$ by (M5), which changes little at 200 pixels:
#
# $$\min_{D,\,A} \;\sum_{i=1}^{N} \delta_i \Big( \tfrac12\|x_i - D a_i\|_2^2 + \lambda\|a_i\|_1 \Big) \qquad \text{subject to } \|d_j\|_2 \le 1 \text{ for every atom.} \tag{M7}$$
#
# This is (M1) on the kept patches, so it needs no new solver. EM with rounded weights is called **hard EM**. To see
# what the weights do, we fit one atom to two-pixel patches, of which some are strays, and set the strays' weight by
# hand.
#
# **Predict.** There are three sound patches to every stray. With all weights equal, will the atom be near the sound
# direction?

# %%
random = np.random.default_rng(1)
sound = np.outer([0.6, -0.8], random.normal(0, 1.5, 150)) + random.normal(0, 0.12, (2, 150))
strays = np.outer([1, 0.25], random.normal(0, 2.6, 50)) + random.normal(0, 0.5, (2, 50))


def weighted_atom(weight):
    both, weights = np.hstack([sound, strays]), np.repeat([1, weight], [150, 50])
    atom = np.array([[0.6], [-0.8]])
    for _ in range(30):
        codes = dl.encode(both, atom, 0.1)
        pull = both @ (weights * codes).T  # lesson 03's update, with each patch weighted
        atom = pull / np.linalg.norm(pull)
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
# Squared errors give large strays a loud voice, so a minority drags the atom far off. It comes all the way back only
# when their weight is zero.
#
# ## Algorithm 1
#
# 1. **Start.** Learn the standard dictionary, and count every patch as kept. Estimate $\sigma_1$ from all the
#    patches.
# 2. **E-step.** Code every patch, and find its $r_i$. Estimate $\sigma_0$ from the patches kept so far. Then decide
#    afresh which to keep, by (M8).
# 3. **M-step.** Improve the dictionary on the kept patches, by (M7). Estimate $\sigma_1$ from the rejected ones.
# 4. Go back to 2, until hardly any patch changes sides.
#
# (M7) says nothing about the code of a rejected patch. We code it anyway in step 2, so that a patch rejected by
# mistake can return.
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
# Here is the whole algorithm in the library. Skip the checks of its arguments, and find steps 2 and 3 in the loop.

# %%
teach.source(dl.em_steps)

# %% [markdown]
# We score a dictionary as the paper does. Predict the unseen right half of the target by (M9), and add up the squared
# errors over its pixels. The paper calls this the **SSR**, the sum of squared residuals, though these are errors of
# prediction and not our $r_i$.
#
# **Predict.** In the first round, $\sigma_0$ is estimated from all the patches, noise and all. Can that round reject
# anything? As the dictionary then improves, will more sound patches be kept, or fewer?

# %%
def score(atoms):
    return ssr(patches.predict(atoms, gravel[:, 256:]), smooth[:, 256:])


rounds = dl.take(dl.em_steps(X, standard, 0.3, mean=patches.mean), 8)
dictionaries = [standard] + [state.atoms for state in rounds]  # before each round, and after the last
errors = [score(atoms) for atoms in dictionaries]
print(f"SSR: standard {errors[0]:.0f}, after 8 rounds {errors[-1]:.0f}, sound half alone {score(clean):.0f}")


# %% tags=["figure"]
# Figure: Algorithm 1, round by round
def verdict(state):
    return Plot(
        f"σ₀ = {state.sigma0:.3f}. Kept: {state.kept[~noisy].mean():.0%} of the sound, {state.kept[noisy].mean():.0%} of the noise",
        teach.points(state.v[~noisy], state.r[~noisy], "sound", "sky", size=2.5),
        teach.points(state.v[noisy], state.r[noisy], "noise", "red", size=2.5),
        teach.line([0, 40], [0, 40 * (state.sigma0 / state.sigma1) ** 2], "(M8) keeps what is below", "green"),
        x="v: left by a constant", y="r: left by the dictionary", xlim=(0, 35), ylim=(0, 11.5), width=1.5,
    )


@slider(round_number=range(1, 9))
def algorithm(round_number=1):
    k = round_number - 1
    return [teach.atoms(dictionaries[k], f"The round starts with these: SSR {errors[k]:.0f}", 10, columns=17, width=1.4), verdict(rounds[k])]


# %% [markdown]
# The first round already rejects all of the noise, and the second starts with clear atoms. As $\sigma_0$ falls the
# line sinks, so that (M8) discards more and more sound patches of low contrast. Here we have enough to spare.
#
# Do not expect any one number to improve in every round. The E-step ignores the penalty, the M-step does not, and
# (M8) is not quite Bayes' rule, so Algorithm 1 has lost the guarantee of true EM.
#
# ## Break it: the wrong $\sigma_1$
#
# The paper also lets you fix $\sigma_1$ instead of estimating it. The true value is 0.2.
#
# **Predict.** What will the final dictionary look like if $\sigma_1$ is 0.1? And if it is 0.4?

# %%
fixed = {sigma1: patches.robust(standard, sigma1) for sigma1 in (0.1, 0.13, 0.15, 0.2, 0.25, 0.4)}
fixed_errors = {sigma1: score(fit.atoms) for sigma1, fit in fixed.items()}


# %% tags=["figure"]
# Figure: the last round, for each fixed sigma1
@slider(sigma1=list(fixed))
def window(sigma1=0.2):
    fit = fixed[sigma1]
    title = f"{'Collapsed: the starting' if fit.collapsed else 'The final'} atoms, SSR {fixed_errors[sigma1]:.0f}"
    return [teach.atoms(fit.atoms, title, 10, columns=17, width=1.4), verdict(fit)]


# %% [markdown]
# The method works only inside a window of $\sigma_1$, and we can account for both of its edges.
#
# **Too small**, and the line is so steep that nothing is ever rejected. The first round has $\sigma_0 \approx 0.14$,
# and a noise patch has $r/v \approx 0.8$. It passes (M8) if $0.8 \le 0.14^2 / \sigma_1^2$, that is, if $\sigma_1$ is
# below about 0.15.
#
# **Too large**, and so few patches are left that (M7) cannot learn from them. The library calls this a **collapse**,
# and returns the starting atoms. Once $\sigma_0$ fits the kept patches, a typical one has $r \approx d\sigma_0^2$,
# and (M8) becomes $\sqrt{v/d} \ge \sigma_1$. So, roughly, a patch survives only if the standard deviation of its
# pixels exceeds $\sigma_1$.
#
# ### Exercise 3: foresee a collapse
#
# Compute the share of the patches that pass this last test. Then try the sound ones, `X[:, ~noisy]`, at
# $\sigma_1 = 0.2$ and 0.4. Would the method work on a texture of half the contrast?


# %% tags=["exercise"]
def share_with_contrast(X, sigma1):
    """The share of the columns of X, (d, N), whose pixels have a standard deviation >= sigma1."""
    ...  # your code goes here


check(share_with_contrast)

# %% [markdown]
# ## The paper's Figures 2 and 3
#
# The paper's Figure 2 sums up this experiment; its main result is the curve at the bottom left. To save time we use
# six values of $\sigma_1$, where `dlkit reproduce m-figure-2` uses more, and more patches.

# %%
figure_2 = m_figure_2(sigmas=list(fixed), count=2000)
sigma_sweep(figure_2)

# %% [markdown]
# The paper finds a gain for $\sigma_1$ between 0.15 and 0.4, and the standard method's error on both sides. We find
# the same shape and the same lower edge, and the learned $\sigma_1$ is the true 0.2. Our window closes between 0.25
# and 0.4; that edge depends on the texture's contrast, and the paper does not name its texture.
#
# Figure 3 repeats the test on microscopy. The paper's electron and confocal images are not public, so our cells stand
# in.

# %%
figure_3 = m_figure_3(sigmas=list(fixed), count=2000)
sigma_sweep(figure_3)

# %% [markdown]
# The paper's window runs from 0.16 to 0.6. Ours opens at about the same place and closes much sooner, since these
# cells have less contrast. The gain is small, because (M9) predicts nuclei poorly even from sound patches: the
# standard atoms do worse than a constant grey, and the robust ones only about a tenth better. (A dip with almost
# nothing rejected is just the extra training that an M-step gives.)
#
# ## A sturdier version
#
# Our own **Gaussian EM**, `dl.learn_gaussian_em`, makes three changes to Algorithm 1.
#
# 1. It decides by Bayes' rule, with the term that (M8) lost.
# 2. It learns each dictionary from scratch, at first from only the best-fitted patches, because atoms learned from
#    noise go on vouching for noise.
# 3. It never rejects a patch whose two halves are both well explained.
#
# Here are both on the gravel, beside lesson 04's simple rival, ridge regression.

# %%
fits = {"Algorithm 1": figure_2.learned, "Gaussian EM": dl.learn_gaussian_em(X)}

X1, X2 = X[:100], X[100:]
W = np.linalg.solve(X1 @ X1.T + np.eye(100), X1 @ X2.T).T
unseen = dl.extract_patches(gravel[:, 256:], 10, stride=5) - patches.mean[:100]
by_ridge = dl.assemble_patches(W @ unseen + patches.mean[100:], (512, 256), 10, stride=5)
ridge_error = ssr(by_ridge, smooth[:, 256:])


def row(method, error, kept):
    shares = {"sound patches kept": f"{kept[~noisy].mean():.0%}", "noise kept": f"{kept[noisy].mean():.0%}"}
    return {"method": method, "SSR": round(error), **shares}


everything = np.ones(2000, bool)
teach.Table([
    row("standard", score(standard), everything),
    row("ridge regression", ridge_error, everything),
    *(row(name, score(fit.atoms), fit.kept) for name, fit in fits.items()),
    row("told the true labels", score(clean), ~noisy),
])

# %% [markdown]
# Both robust methods beat ridge regression, and about match a dictionary that was told the true labels. But only the
# Gaussian EM keeps the sound patches, so only its labels can be believed.
#
# ## Summary
#
# - With hidden labels, the likelihood is a log of a sum. EM raises it by raising a floor that touches it, and the
#   floor is a weighted version of a problem that we can already solve.
# - Algorithm 1 alternates between rejecting patches and learning from the rest. Inside a window of $\sigma_1$ it
#   recovers the clean dictionary, and it can learn $\sigma_1$ for itself.
#
# [Lesson 07](07-registration.py) uses the predictions for what they were meant for: lining images up.
#
# ### Open exercise: learn the prior
#
# We have fixed the prior at a half. It enters $Q$ as $\sum_i \big[ q_i \log(1 - \pi_1) + (1 - q_i)\log \pi_1 \big]$.
# Set the derivative to zero to find its M-step. Then extend `one_round`, above, to update both $\sigma_0$ and
# $\pi_1$, and run it on `energies` and `log_p1`. Does the prior matter more for one pixel or for 200?


# %% tags=["exercise"]
def round_with_prior(r, log_p1, sigma0, prior, d):
    """The new (sigma0, prior) after one E-step and one M-step. You may use the module `paper`."""
    ...  # your code goes here


check(round_with_prior)
