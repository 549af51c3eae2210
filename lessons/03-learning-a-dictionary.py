# %% [markdown]
# # 03 · Where do good atoms come from?
#
# **Learning a dictionary** · 45 minutes · needs [02 Exact and fast](02-exact-and-fast.py) · next: [04 Two modalities, one code](04-two-modalities.py)
#
# By the end you can
#
# 1. derive the best atom for given codes, and learn a dictionary by alternating between codes and atoms;
# 2. explain why learning from small batches is much faster;
# 3. remove noise with a learned dictionary, and say when that beats simpler methods.

# %%
import numpy as np
from scipy.ndimage import gaussian_filter
from skimage.restoration import denoise_tv_chambolle

import dlkit as dl
from dlkit import teach
from dlkit.teach import Picture, Plot, check, slider

camera, brick = dl.datasets.photograph("camera"), dl.datasets.photograph("brick")
training = {"camera": camera[256:], "brick": brick[256:]}  # lower halves; we test on the upper ones


def centred_patches(image, count):
    patches = dl.extract_patches(image, 8, count=count)  # from random places
    return patches - patches.mean(axis=0)


fits = {
    name: dl.learn(centred_patches(image, 20_000), n_atoms=144, penalty=0.1, epochs=3)
    for name, image in training.items()
}

# %% tags=["figure"]
# Figure: two images, and the atoms learned from them
teach.show(*(
    [Picture(training[name], f"Training image: {name}", width=2), teach.atoms(fit.atoms, "144 atoms learned from it")]
    for name, fit in fits.items()
))

# %% [markdown]
# Nobody drew these atoms. The same few lines of code looked at two images, and found edges for the tripod, speckles for the grass, and mostly upright strokes for the
# wall. Cosines are a fair choice for every image; these are a good choice for one kind. This lesson opens up `dl.learn`.
#
# ## One objective, two unknowns
#
# A good dictionary is one that lets the lasso do well. So keep the objective of lesson 01, and let the atoms vary too:
#
# $$\min_{D,\,A} \;\sum_{i=1}^{N} \; \tfrac12 \|x_i - D a_i\|_2^2 + \lambda \|a_i\|_1 . \tag{M1}$$
#
# As before, the $N$ training patches $x_i$ are the columns of $X$ (pixels × $N$), their codes $a_i$ are the columns of $A$ ($K$ × $N$), and $D$ (pixels × $K$) holds the $K$ atoms.
#
# ### Break it: let the atoms grow
#
# That is the problem as paper M prints it, and it has a loophole. Double every atom, and halve every weight.
#
# **Predict.** What happens to the misfit, and to the penalty term? Below we stretch 144 cosine atoms, and solve for the codes afresh at each length.

# %%
X = centred_patches(training["camera"], 8192)
cosines = dl.dct_atoms(8, 144)
lengths = np.geomspace(0.5, 64, 15)
scaled_codes = {length: dl.encode(X[:, :200], length * cosines, 0.1) for length in lengths}
scaled_objective = [
    dl.lasso_objective(X[:, :200], length * cosines, A, 0.1).mean() for length, A in scaled_codes.items()
]

# %% tags=["figure"]
# Figure: the objective with longer atoms
busy = np.argsort(X[:, :200].std(axis=0))[-20]


@slider(atom_length=lengths)
def loophole(atom_length=1):
    A = scaled_codes[atom_length]
    return [
        Plot("The objective keeps falling", teach.line(lengths, scaled_objective), teach.rule(x=atom_length),
             x="length of every atom", y="mean objective", log="xy"),
        Plot(f"One patch's code: {np.count_nonzero(A[:, busy])} nonzero weights", teach.stems(atom_length * A[:, busy]),
             x="atom", y="weight × length", ylim=(-0.5, 1), width=1.6),
    ]


# %% [markdown]
# Longer atoms give the same fit with smaller weights. So doubling the atoms is like halving $\lambda$: the penalty term melts away, and sparsity goes with it. As printed, (M1) has no minimum: any dictionary, however poor, does better by growing.
# The paper adds the missing condition later, in its equation 7:
#
# $$\|d_j\|_2 \le 1 \quad \text{for every atom } j .$$
#
# Since growing always helps, a useful atom has length exactly one, and the library keeps them all so.
#
# ## The best atom for given codes
#
# Minimising over $D$ and $A$ at once is hard, because they multiply each other. But with $D$ fixed it is the lasso, and with $A$ fixed it is least squares. So we **alternate**.
#
# Fix the codes, and all the atoms but $d_j$. Write $w$ for row $j$ of $A$: the $N$ weights that the patches give to this atom. Let $e_i$ be what patch $i$ would lack without it,
#
# $$e_i = (x_i - D a_i) + w_i d_j .$$
#
# The penalty term does not involve $D$, so only the misfit matters. Put a new atom $d$ in the place of $d_j$, and multiply out:
#
# $$\sum_i \tfrac12\|e_i - w_i d\|_2^2 \;=\; \tfrac12\sum_i \|e_i\|_2^2 \;+\; \tfrac12\|d\|_2^2 \sum_i w_i^2 \;-\; d^\top \sum_i w_i e_i .$$
#
# Since $d$ has length one, the first two terms are the same for every choice. The last is best when $d$ points along its sum:
#
# $$d_j \;\leftarrow\; \frac{v}{\|v\|_2}, \qquad v = \sum_i w_i e_i .$$
#
# In words: **an atom turns toward the weighted average of what its users need from it.** Try it with a single atom $(1, 0)$, the patches $(3, 2)$ and $(2, 1)$, and $\lambda = 1$. The soft
# threshold gives weights 2 and 1. With no other atoms, $e_i = x_i$, so $v = 2 \cdot (3, 2) + 1 \cdot (2, 1) = (8, 5)$, which points between the two patches.
#
# ### Exercise 1: turn one atom
#
# Form every $e_i$, then $v$, and scale it to length one. You need no loop over the patches.


# %% tags=["exercise"]
def best_atom(X, D, A, j):
    """The best unit-length replacement for atom j: (pixels,). X is (pixels, N), A is (atoms, N)."""
    ...  # your code goes here


check(best_atom)

# %% [markdown]
# `dl.learn_steps` alternates for us: in each **round** it codes all the patches, and then turns the atoms one after another. Let us watch it on two pixels and three atoms. Each of these 600
# "patches" is a multiple of one of three hidden atoms, plus a little noise.
#
# **Predict.** All three atoms start bunched together, at the grey arrows. Will they find the hidden ones? Will another start give the same $D$?

# %%
def directions(*degrees):
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


random = np.random.default_rng(0)
hidden = directions(20, 55, 130)
cloud = hidden[:, random.integers(3, size=600)] * random.normal(0, 1.5, 600)
cloud += random.normal(0, 0.08, cloud.shape)

starts = {"first": directions(65, 75, 85), "second": directions(120, 130, 140)}
paths = {}
for name, start in starts.items():
    states = dl.take(dl.learn_steps(cloud, penalty=0.5, start=start, batch_size=600), 10)
    paths[name] = [start] + [state.atoms for state in states]

# %% tags=["figure"]
# Figure: three atoms finding their places
descent = {
    name: [dl.lasso_objective(cloud, D, dl.encode(cloud, D, 0.5), 0.5).mean() for D in path]
    for name, path in paths.items()
}


@slider(height=4.2, rounds=range(11), start=list(starts))
def alternate(rounds=2, start="first"):
    return [
        Plot(
            "Patches, and atoms drawn 3 times too long",
            teach.points(*cloud, colour="sky", size=2.5),
            teach.arrows(3 * paths[start][0], colour="grey"),
            teach.arrows(3 * paths[start][rounds], ["d₁", "d₂", "d₃"]),
            x="pixel 1", y="pixel 2", xlim=(-4, 4), ylim=(-4, 4), equal=True,
        ),
        Plot(
            "No round raises the objective",
            teach.line(range(11), descent["first"], "first start"),
            teach.line(range(11), descent["second"], "second start", "orange"),
            teach.points(rounds, descent[start][rounds]),
            x="round", y="mean objective",
        ),
    ]


# %% [markdown]
# Each half of a round minimises over its own unknowns, so the objective can only fall, and the atoms fan out along the three lines. The two starts share out the lines differently among $d_1$, $d_2$ and $d_3$, and an atom may point either way along its line. So, unlike the lasso, this
# problem has many separate minima. With real patches they are not all equally good, and we can only hope for a good **local minimum**, one that no small change improves.
#
# ## Two sums are all that we need
#
# With real patches, a round is slow: we code thousands of patches in order to turn each atom once. To do better, first notice how little the update needs to know. Put the formula for $e_i$ into $v$, and collect terms:
#
# $$v = \sum_i w_i x_i \;-\; D \sum_i w_i a_i \;+\; \Big(\sum_i w_i^2\Big) d_j .$$
#
# As $w_i$ is entry $j$ of $a_i$, these three sums can all be read from two matrices, which serve for every atom:
#
# $$B = A A^\top = \sum_i a_i a_i^\top, \qquad C = X A^\top = \sum_i x_i a_i^\top, \qquad v = C_j - D\,B_j + B_{jj}\, d_j .$$
#
# Here $B_j$ and $C_j$ are the $j$-th columns. $B$ is $K \times K$, and records how the atoms are used together; $C$ is pixels × $K$, and records what each was used for. Neither grows with the number of patches.
#
# ### Exercise 2: the same atom, without the patches
#
# This is the update that the library runs.


# %% tags=["exercise"]
def best_atom_from_sums(D, B, C, j):
    """As in exercise 1, from B = A @ A.T and C = X @ A.T alone."""
    ...  # your code goes here


check(best_atom_from_sums)

# %% [markdown]
# ## Online learning
#
# A sum can be built up a few terms at a time. So take a small random **batch** of patches, code it, add its terms to the sums, and turn the atoms straight away. The next batch already enjoys a better dictionary.
# For batch number $t$, with patches $X_t$ and codes $A_t$:
#
# $$B \leftarrow \beta_t B + A_t A_t^\top, \qquad C \leftarrow \beta_t C + X_t A_t^\top .$$
#
# This is **online learning**. The **memory** $\beta_t$ is below one because old codes came from worse atoms, and should fade. The library uses $\beta_t = (1 - 1/t)^4$, which forgets quickly at first and slowly later.
# But it never lets $\beta_t$ exceed the share of the patches that lie outside the batch. So a batch that holds every patch has $\beta_t = 0$, and we are back at the alternating method.
#
# In the source, $B$ is `AA` and $C^\top$ is `AX`. Read the loop: it fades the sums, codes a batch into them, and updates the atoms.

# %%
teach.source(dl.learn_steps)

# %% [markdown]
# The `strictness` is one, unless you leave the starting atoms to the library. Then the penalty begins three times too high and eases down, so that the atoms specialise sooner.
#
# The last few lines deal with **dead atoms**. An atom that no patch uses has $v = 0$, so it would never move again. It is replaced by a patch that is being coded badly.
#
# Now a race from one random start. One **epoch** is one pass over our 8,192 patches: a single round of the alternating method, or 32 batches of 256. We score each dictionary on **held-out** patches, from the
# half of the photograph that neither method sees, because a dictionary can always flatter the patches that it was fitted to.
#
# **Predict.** How many epochs will the alternating method need to match one epoch of online learning?

# %%
held_out = centred_patches(camera[:256], 3000)
noise_atoms = dl.random_atoms(64, 144)


def score(D):
    return dl.lasso_objective(held_out, D, dl.encode(held_out, D, 0.1), 0.1).mean()


def after_each_epoch(batch_size):
    per_epoch = 8192 // batch_size
    states = dl.take(dl.learn_steps(X, penalty=0.1, start=noise_atoms, batch_size=batch_size), 12 * per_epoch)
    return [noise_atoms] + [state.atoms for state in states[per_epoch - 1 :: per_epoch]]


racers = {"alternating": after_each_epoch(8192), "online": after_each_epoch(256)}
scores = {name: [score(D) for D in dictionaries] for name, dictionaries in racers.items()}
cosine_score = score(cosines)


# %% tags=["figure"]
# Figure: alternating against online learning
@slider(height=3.9, epochs=range(13))
def race(epochs=1):
    return [
        teach.atoms(racers["alternating"][epochs], f"Alternating: objective {scores['alternating'][epochs]:.4f}"),
        teach.atoms(racers["online"][epochs], f"Online: objective {scores['online'][epochs]:.4f}"),
        Plot(
            "On held-out patches",
            teach.line(range(13), scores["alternating"], "alternating", "orange"),
            teach.line(range(13), scores["online"], "online"),
            teach.rule(y=cosine_score, label="cosines", colour="green"),
            teach.rule(x=epochs),
            x="epoch", y="mean objective", ylim=(0.04, 0.065), width=1,
        ),
    ]


# %% [markdown]
# After one epoch many of the online atoms are already edges, and together they beat the cosines. The alternating method needs five or more epochs to get as far. Both code the same number of patches per epoch, but online learning acts sooner on what it has seen.
#
# ## A use: removing noise
#
# Image patches are sparse in a good dictionary. Noise is sparse in none: it correlates a little with every atom and strongly with no atom. So a code keeps the image, and leaves most of the noise in the residual.
#
# Noise of standard deviation $\sigma$ per pixel has correlations of size about $\sigma$ with a unit atom, and lesson 02 showed that an atom enters only if its correlation exceeds $\lambda$. So a penalty somewhat above $\sigma$ should shut most of the noise out.
#
# We code overlapping patches and average them
# where they overlap, which cancels some of the remaining error and hides the joins between patches. The distance from one patch to the next is the **stride**.
#
# ### Exercise 3: a denoiser
#
# `dl.extract_patches(image, 8, stride=3)` cuts the patches out, and `dl.assemble_patches(patches, image.shape, 8, stride=3)` averages them back. Remember each patch's mean.


# %% tags=["exercise"]
def denoise(image, D, penalty):
    """The image rebuilt from the lasso codes of its centred 8 x 8 patches at stride 3."""
    ...  # your code goes here


check(denoise)

# %% [markdown]
# We measure quality by the **peak signal-to-noise ratio**, $\text{PSNR} = -10 \log_{10}(\text{mean squared error})$ for pixels between 0 and 1. Its unit is the decibel (dB). Higher is better, and 3 dB more means half the squared error.
#
# **Predict.** With $\sigma = 0.08$, what does too small a penalty look like, and too large a one? Will the wall's atoms work on the face?

# %%
def noisy(image):
    return image + np.random.default_rng(0).normal(0, 0.08, image.shape)


def psnr(estimate, truth):
    return -10 * np.log10(np.mean((estimate - truth) ** 2))


tests = {"camera": camera[80:208, 176:304], "brick": brick[80:208, 176:304]}
dictionaries = {"cosine": cosines, "camera": fits["camera"].atoms, "brick": fits["brick"].atoms}


# %% tags=["figure"]
# Figure: denoising (this cell contains a solution to exercise 3)
def with_atoms(image, D, penalty):
    patches = dl.extract_patches(image, 8, stride=3)
    means = patches.mean(axis=0)
    return dl.assemble_patches(D @ dl.encode(patches - means, D, penalty) + means, image.shape, 8, stride=3)


@slider(penalty=np.geomspace(0.04, 0.64, 17), image=list(tests), atoms=list(dictionaries))
def denoising(penalty=0.13, image="camera", atoms="camera"):
    truth = tests[image]
    cleaned = with_atoms(noisy(truth), dictionaries[atoms], penalty)
    return [
        Picture(noisy(truth), f"Noisy: {psnr(noisy(truth), truth):.1f} dB"),
        Picture(cleaned, f"Denoised: {psnr(cleaned, truth):.1f} dB"),
        teach.signed(noisy(truth) - cleaned, "What was taken away", 0.3),
    ]


# %% [markdown]
# Too small a penalty leaves grain. Too large a one takes away edges, and they show up as a ghost in the right-hand panel, which ought to hold nothing but noise. The wall's atoms blur the face, and do worse there than plain cosines.
#
# A slider invites cheating, since we have just chosen the penalty by looking at the answer. For a fair contest, each method below gets its one setting from a noisy piece of the *training* image. We add two
# classical methods that need no atoms at all: a Gaussian blur, and total variation, which smooths an image while sparing its sharp edges.

# %%
methods = {
    "Gaussian blur": (gaussian_filter, np.geomspace(0.4, 2, 9)),
    "total variation": (denoise_tv_chambolle, np.geomspace(0.03, 0.15, 9)),
}
for name, D in dictionaries.items():
    methods[f"{name} atoms"] = (
        lambda image, penalty, D=D: with_atoms(image, D, penalty),
        np.geomspace(0.07, 0.25, 7),
    )


def fair_psnr(method, image):
    clean_up, settings = methods[method]
    practice = training[image][:128, 224:352]
    best = max(settings, key=lambda setting: psnr(clean_up(noisy(practice), setting), practice))
    return psnr(clean_up(noisy(tests[image]), best), tests[image])


contest = {method: {image: fair_psnr(method, image) for image in tests} for method in methods}
teach.Table([{"PSNR, dB": method, **row} for method, row in contest.items()])

# %% [markdown]
# On each image its own atoms are the best dictionary. On the wall, which repeats one motif, they beat both classical methods by more than 1 dB. On the face, with atoms learned from a coat and a tripod, they only
# tie with total variation, which needs no training. Learning pays when the training images really resemble the ones to come.
#
# ## Summary
#
# - Dictionary learning minimises the lasso objective over atoms as well as codes. The atoms' length must be bounded, and the minimum found is a local one.
# - For given codes, each atom turns toward what its users need. That takes only the sums $AA^\top$ and $XA^\top$.
# - Updating after every small batch gets there in far fewer passes over the data.
#
# Here the course forks. In [lesson 04](04-two-modalities.py), one code describes two different images of the same thing: that is paper M. For paper D, which recovers images from coarse data, you may go straight to [lesson 09](09-inverse-problems.py).
#
# ### Open exercise: K-SVD
#
# We turned an atom while its weights stood still. **K-SVD** changes both at once. Take only the patches that use atom $j$, so that zeros stay zeros, and make their $e_i$ the columns of a matrix $E$.
# We want the atom $d$ and the weights $w$ whose product $d\,w^\top$ is nearest to $E$. They come from its singular value decomposition $E = U \Sigma V^\top$: $d$ is the first column of $U$, and $w$ is the first column of $V$ times the largest singular value.
#
# Write one such update. Then alternate `dl.omp(X, D, n_nonzero=5)` with a sweep over the atoms that have users. Do its atoms denoise better than those of `dl.learn`? Why does it pair with OMP, and not with the lasso?


# %% tags=["exercise"]
def ksvd_update(X, D, A, j):
    """The new atom j, (pixels,), and its new row of A, (N,), which is zero wherever it was."""
    ...  # your code goes here


check(ksvd_update)
