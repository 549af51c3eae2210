# %% [markdown]
# # 04 · Can one image predict another?
#
# **Two modalities, one code** · 45 minutes · needs [03 Learning a dictionary](03-learning-a-dictionary.py) · next: [05 Which patches to trust](05-which-patches-to-trust.py)
#
# By the end you can
#
# 1. learn one dictionary for two kinds of image, in which each atom has two halves;
# 2. predict the second kind of image from the first;
# 3. show what happens when some training pairs do not match, which is the problem that paper M sets out to solve.

# %%
import numpy as np

import dlkit as dl
from dlkit import teach
from dlkit.experiments.correspondence import m_figure_1, train_with_damage
from dlkit.multimodal.coupled import predict_patches
from dlkit.teach import Picture, Plot, check, slider
from dlkit.teach.views.coupled import correspondence

light, nuclei = dl.datasets.microscopy()
gravel, smooth = dl.datasets.texture_pair()

# %% tags=["figure"]
# Figure: two pairs of images
test, test_cells = np.s_[320:448, 320:448], np.s_[9, :, 330:540]
teach.show(
    Picture(light[test_cells], "Source: cells in light"),
    Picture(nuclei[test_cells], "Target: their nuclei"),
    Picture(gravel[test], "Source: gravel"),
    Picture(smooth[test], "Target: blurred, inverted"),
)

# %% [markdown]
# A **modality** is a way of imaging. On the left are the same living cells in two modalities: transmitted light shows their shapes, and a fluorescent dye shows their nuclei. Biologists often take such pictures on different instruments, and must then
# line them up. That is hard when the two look nothing alike. It would be easy if we could first turn one, the **source**, into a prediction of the other, the **target**.
#
# That is the plan of paper M (Cao, Jojic, Modla, Powell, Czymmek and Niethammer, *Robust Multimodal Dictionary Learning*). Like the paper, we practise on an artificial pair, on the right, whose target is the source blurred and inverted. We come back to the cells at the end.
#
# ## Stack the patches
#
# Training needs a pair that is already lined up, or **registered**. Cut a patch from the same place in each image, and put one on top of the other. Do the same with the atoms:
#
# $$x = \begin{pmatrix} x^{(1)} \\ x^{(2)} \end{pmatrix}, \qquad D = \begin{pmatrix} D_1 \\ D_2 \end{pmatrix}, \qquad
# \min_{D,\,A} \;\sum_{i=1}^{N} \; \tfrac12 \|x_i - D a_i\|_2^2 + \lambda \|a_i\|_1 . \tag{M1}$$
#
# | symbol | meaning | shape here | in code |
# |---|---|---|---|
# | $x^{(1)}$, $x^{(2)}$ | a source patch and its target patch, each 10 × 10 | 100 | columns of `X1`, `X2` |
# | $D_1$, $D_2$ | the source and target halves of the atoms | 100 × $K$ | `D1`, `D2` |
# | $a$ | **one** code for both patches | $K$ | a column of `A` |
#
# This is exactly the problem of lesson 03, on taller columns. The misfit splits into $\|x^{(1)} - D_1 a\|^2 + \|x^{(2)} - D_2 a\|^2$, with the same $a$ in both. So an atom earns its place only if its two halves tend to occur together.
# Each atom is an entry in a bilingual dictionary: *this* in the source goes with *that* in the target.
#
# Two preparations matter. If one image ran from 0 to 1 and the other from 0 to 65,535, the misfit would see only the second, so we divide each by its standard deviation. We also subtract each image's mean, for a reason that will appear shortly. We
# do not remove each *patch's* mean as we did before, because the target's brightness is part of what we must predict.
#
# ### Exercise 1: stacked patches
#
# `dl.extract_patches(image, 10)` gives every patch, since its default stride is 1.


# %% tags=["exercise"]
def stack(source, target):
    """All 10 x 10 patches of a pair, each image first brought to mean 0 and deviation 1: (200, N)."""
    ...  # your code goes here


check(stack)

# %% [markdown]
# `dl.learn_coupled` does that and calls `dl.learn`. We train on the top-left quarter of the gravel, and keep the rest for testing.

# %%
train = np.s_[:256, :256]
model = dl.learn_coupled(gravel[train], smooth[train], n_atoms=100, penalty=1.0)
model

# %% [markdown]
# Look at any atom: its lower half is a soft negative of its upper half. The dictionary has discovered "blur and invert", one local pattern at a time.
#
# ## Predict: code one half, read off the other
#
# For a new image we have only $x^{(1)}$. So find the code from the source half alone, and use it with the target half:
#
# $$\hat a = \arg\min_a \; \tfrac12\|x^{(1)} - D_1 a\|_2^2 + \lambda_p \|a\|_1, \qquad \hat x^{(2)} = D_2\, \hat a . \tag{M9}$$
#
# A hat marks an estimate, and $\lambda_p$ is the penalty for prediction. The paper prints the whole of $x$ and $D$ here; the unknown target half drops out, because it can always be set equal to $D_2 a$.
#
# Take one pixel per modality and a single atom, $d = (0.6, -0.8)$, which says that a bright source goes with a dark target. The pair $x = (3, -4)$ is exactly $5d$. In training, its code is $5 - \lambda$. From the source alone we minimise
# $\tfrac12(3 - 0.6a)^2 + \lambda_p|a|$, whose derivative vanishes at
#
# $$\hat a = 5 - \lambda_p / 0.36 .$$
#
# With $\lambda_p = 0.36$, that is 4, and we predict $-3.2$ in place of $-4$. Half an atom is shorter than a whole one, so the same penalty shrinks the weight nearly three times as much. **Prediction needs a smaller penalty than training.**
#
# **Predict.** Real pixels are never negative: suppose that the true rule is target $= 8 - \tfrac43$ source. Can one atom learn that if we do not subtract the means?

# %%
source_pixel = np.linspace(0, 6, 25)
pixel_pairs = np.array([source_pixel, 8 - 4 / 3 * source_pixel])
origins = {"subtracted": pixel_pairs.mean(axis=1, keepdims=True), "left in": np.zeros((2, 1))}
lone_atom = {
    name: dl.learn(pixel_pairs - origin, 1, 0.1, epochs=30).atoms for name, origin in origins.items()
}


# %% tags=["figure"]
# Figure: prediction with one atom
@slider(penalty=np.linspace(0, 1.2, 21), means=list(origins))
def one_pixel(penalty=0.36, means="subtracted"):
    d, origin = lone_atom[means], origins[means]
    guess = (d[1:] @ dl.encode((pixel_pairs - origin)[:1], d[:1], penalty) + origin[1])[0]
    return Plot(
        f"The atom is ({abs(d[0, 0]):.2f}, {d[1, 0] * np.sign(d[0, 0]):.2f})",
        teach.points(*pixel_pairs, "training pairs", "sky", size=5),
        teach.line(source_pixel, guess, "prediction by (M9)"),
        teach.points(*origin, "origin", "black", "+", 14),
        x="source pixel", y="target pixel", xlim=(-0.4, 6.4), ylim=(-0.8, 9), width=1.8,
    )


# %% [markdown]
# With the means subtracted, the prediction is a soft threshold that closes in on the true line as the penalty falls. With the means left in, it slopes the wrong way, because the multiples of an atom form a line
# through the origin and this data does not. The paper does not mention centring, but its method depends on it.
#
# ### Exercise 2: equation M9


# %% tags=["exercise"]
def translate(X1, D, penalty):
    """Predicted target patches for the source patches X1, from the stacked dictionary D."""
    ...  # your code goes here


check(translate)

# %% [markdown]
# The library's version is just as short. Its `D1` is a dictionary bundled with its Gram matrix, and takes one patch per row.

# %%
teach.source(predict_patches)

# %% [markdown]
# ### A slip in the paper
#
# The paper's equation 9 has no $\tfrac12$ before the misfit, though its equation 1 does, and both use the same $\lambda$:
#
# $$\text{printed:} \quad \|x^{(1)} - D_1 a\|_2^2 + \lambda\|a\|_1 \;=\; 2\,\Big(\tfrac12\|x^{(1)} - D_1 a\|_2^2 + \tfrac{\lambda}{2}\|a\|_1\Big).$$
#
# Taken literally, that is (M9) with $\lambda_p = \lambda/2$. If it is a misprint, then $\lambda_p = \lambda$. A search over all codes of the one-pixel case, with $\lambda = 0.36$, shows that these are different answers:

# %%
a = np.linspace(0, 6, 601)
for name, factor in {"with the 1/2": 0.5, "as printed": 1.0}.items():
    print(f"{name}: a = {a[np.argmin(factor * (3 - 0.6 * a) ** 2 + 0.36 * a)]:.1f}")

# %% [markdown]
# So we keep the $\tfrac12$ everywhere, and treat $\lambda_p$ as a setting of its own. The library's default is $\lambda/4$.
#
# ## From patches to an image
#
# To predict a whole image, predict overlapping patches and average them, as the denoiser did. We report the **root mean squared error** (RMSE) on a region that training never saw, for pixels between 0 and 1.
#
# A result means little without a rival. The simplest is **ridge regression**: one matrix $W$ that maps every source patch to its target patch, fitted by least squares with a small penalty $\gamma$ on its entries:
#
# $$W = X_2 X_1^\top \big(X_1 X_1^\top + \gamma I\big)^{-1} .$$

# %%
def ridge_prediction(source, target, new_source, gamma=1.0):
    X1 = dl.extract_patches(source - source.mean(), 10, count=10_000)
    X2 = dl.extract_patches(target - target.mean(), 10, count=10_000)  # from the same places
    W = np.linalg.solve(X1 @ X1.T + gamma * np.eye(100), X1 @ X2.T).T
    patches = W @ dl.extract_patches(new_source - source.mean(), 10, stride=3)
    return dl.assemble_patches(patches, new_source.shape, 10, stride=3) + target.mean()


def rmse(estimate, truth):
    return np.sqrt(np.mean((estimate - truth) ** 2))


ridge_error = rmse(ridge_prediction(gravel[train], smooth[train], gravel[test]), smooth[test])


# %% [markdown]
# **Predict.** We trained with $\lambda = 1$. What will the prediction look like with $\lambda_p = 1$? And with stride 10, where patches do not overlap?


# %% tags=["figure"]
# Figure: predicting the gravel's target
@slider(penalty=[0.0625, 0.125, 0.25, 0.5, 1, 2, 4], stride=range(3, 11))
def whole_image(penalty=0.25, stride=3):
    guess = model.predict(gravel[test], penalty=penalty, stride=stride)
    return [
        Picture(smooth[test], "True target"),
        Picture(guess, f"RMSE {rmse(guess, smooth[test]):.4f} (ridge: {ridge_error:.4f})"),
        teach.signed(guess - smooth[test], "Prediction − truth", 0.2),
    ]


# %% [markdown]
# A large penalty drains the contrast, so that the error looks like the target with its sign reversed. A large stride shows a grid, since the pixels at a patch's rim depend on source pixels that lie outside it.
#
# At best the dictionary comes close to ridge regression. That is no disgrace: blurring and inverting is a linear rule, so one matrix is all that this pair needs. The gravel is useful because we know that its halves match perfectly, and can spoil them on purpose.
#
# ## Break it: pairs that do not match
#
# Real training pairs have bad regions: a fold in the specimen, a bleached spot, a local error of registration. The objective (M1) trusts every patch equally. Below we replace part of the training target with noise, learn again, and
# test on the same clean region as before. Atoms that are used at least ten times as heavily in the damaged part as in the sound part are framed in orange.
#
# **Predict.** If a tenth of the target is noise, does the error grow by about a tenth?

# %%
shares = [0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7]
damaged = {share: train_with_damage(share) for share in shares}
errors = {
    "dictionary": [rmse(case.model.predict(gravel[test]), smooth[test]) for case in damaged.values()],
    "ridge": [
        rmse(ridge_prediction(case.source, case.target, gravel[test]), smooth[test])
        for case in damaged.values()
    ],
}


# %% tags=["figure"]
# Figure: learning from a damaged pair
@slider(share_of_noise=shares)
def spoiled(share_of_noise=0.1):
    case = damaged[share_of_noise]
    return [
        Picture(case.target, "Training target", width=0.9),
        teach.atoms(case.model.atoms, f"{case.wasted.sum()} of 64 atoms are wasted", 10, marked=case.wasted, columns=11, width=1.1),
        Plot(
            "On the clean test region",
            teach.line(shares, errors["dictionary"], "dictionary", style="o-"),
            teach.line(shares, errors["ridge"], "ridge", "orange", "o-"),
            teach.rule(x=share_of_noise),
            x="share of noise", y="RMSE", ylim=(0, 0.22), width=1.1,
        ),
    ]


# %% [markdown]
# The error grows more than threefold, far more than ridge regression's. The wasted atoms are worse than useless: they pair a real source pattern with a noisy target, and (M9), which sees only their source halves, picks them as readily as the good ones.
#
# ## The paper's Figure 1
#
# The paper opens with this effect: perfect correspondence gives a clean dictionary, and a bad region gives some bad atoms. Its figure is an illustration, with no numbers, and its images are not public. Ours is measured on the gravel;
# `dlkit reproduce m-figure-1` writes the same picture to a file.

# %%
correspondence(m_figure_1())

# %% [markdown]
# With half of the target spoiled, about half of the atoms go to the damage.
#
# ### Exercise 3: find the bad patches
#
# Here is a clue to the cure. A dictionary can spend atoms on noise, but it cannot fit noise well, so the damaged patches should be left with larger residuals. Compute them.


# %% tags=["exercise"]
def squared_residuals(X, D, penalty):
    """|x - D a|^2 for each stacked patch x, where a is its lasso code: (N,)."""
    ...  # your code goes here


check(squared_residuals)

# %% [markdown]
# ## Back to the cells
#
# We train on the left half of the last frame, and predict part of its right half, which holds other cells.
#
# **Predict.** Look at the first picture of this lesson again. Could *you* find the nuclei from a 10 × 10 window of the source?

# %%
train_cells = np.s_[9, :, :288]
cell_model = dl.learn_coupled(light[train_cells], nuclei[train_cells])
truth = nuclei[test_cells]
guesses = {
    "Dictionary, (M9)": cell_model.predict(light[test_cells]),
    "Ridge": ridge_prediction(light[train_cells], nuclei[train_cells], light[test_cells]),
}
flat_error = rmse(nuclei[train_cells].mean(), truth)
f"Predicting the training mean everywhere gives RMSE {flat_error:.3f}"

# %% tags=["figure"]
# Figure: predicted nuclei, on a brighter scale
teach.show(
    Picture(truth, "True nuclei", limits=(0, 0.4)),
    *(Picture(guess, f"{name}: RMSE {rmse(guess, truth):.3f}", limits=(0, 0.4)) for name, guess in guesses.items()),
)

# %% [markdown]
# Ridge regression finds faint traces of the nuclei, and (M9) is barely better than a constant. One reason is built in. Flip the sign of a centred source patch, and its code flips, and so does the prediction. But strong
# relief means "a cell is here" whether it runs from light to dark or from dark to light. Neither method can say that. The open exercise starts to remove this limit, and lesson 08 finishes the job.
#
# ## Summary
#
# - Stacking the patches of a registered pair gives atoms with two halves and one shared code. Each modality must first be centred and scaled.
# - To predict, code the source with $D_1$, using a smaller penalty than in training, and multiply by $D_2$.
# - Pairs that do not match capture atoms, and those atoms corrupt predictions everywhere. Their residuals give them away, and [lesson 05](05-which-patches-to-trust.py) turns that clue into a rule.
#
# ### Open exercise: a better second half
#
# $D_2$ was fitted to codes that had seen both halves, but it is used with codes that have seen only the source. So refit it: code the training sources with $D_1$ alone, and find by ridge regression the matrix that best maps *those* codes to the targets.
# Then explore on the cells, with `cell_model.source_atoms`. What happens if you give the positive and negative parts of each weight separate rows, `np.vstack([np.maximum(A, 0), np.maximum(-A, 0)])`, and why?


# %% tags=["exercise"]
def refit(X1, X2, D1, penalty, gamma):
    """The new D2, (pixels, atoms), from training patches X1 and X2 and the ridge penalty gamma."""
    ...  # your code goes here


check(refit)
