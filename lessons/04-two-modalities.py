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

light, nuclei = dl.datasets.microscopy()  # ten frames of each
gravel, smooth = dl.datasets.texture_pair()
test, test_cells = np.s_[320:448, 320:448], np.s_[9, :, 330:540]  # regions that we never train on

# %% tags=["figure"]
# Figure: two pairs of images
teach.show(
    Picture(light[test_cells], "Source: cells in light"),
    Picture(nuclei[test_cells], "Target: their nuclei", limits=(0, 0.6)),
    Picture(gravel[test], "Source: gravel"),
    Picture(smooth[test], "Target: blurred, inverted"),
)

# %% [markdown]
# A **modality** is a way of imaging. On the left are the same living cells in two modalities: transmitted light shows their shapes, and a fluorescent dye shows their nuclei. Biologists often take such pictures on different instruments, and must then
# line them up. That is hard when the two look nothing alike. It would be easy if we could first turn one, the **source**, into a prediction of the other, the **target**.
#
# That is the plan of paper M, *Robust Multimodal Dictionary Learning*. Like the paper, we practise on an artificial pair, on the right, whose target is the source blurred and inverted. We come back to the cells at the end.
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
# | $X_1$, $X_2$ | $N$ of each, as columns | 100 × $N$ | `X1`, `X2` |
# | $D_1$, $D_2$ | the source and target halves of the atoms | 100 × $K$ | `D1`, `D2` |
# | $a$ | **one** code for both patches | $K$ | a column of `A` |
#
# This is exactly the problem of lesson 03, on taller columns. The misfit splits into $\tfrac12\|x^{(1)} - D_1 a\|_2^2 + \tfrac12\|x^{(2)} - D_2 a\|_2^2$, with the same $a$ in both. So an atom earns its place only if its two halves tend to occur together.
# Each atom is an entry in a bilingual dictionary: *this* in the source goes with *that* in the target.
#
# Two preparations matter. If one image ran from 0 to 1 and the other from 0 to 65,535, the misfit would see only the second, so we divide each by its standard deviation. We also subtract each image's mean, for a reason that will appear shortly. We
# do not remove each *patch's* mean as we did before, because the target's brightness is part of what we must predict.
#
# ### Exercise 1: stacked patches
#
# Prepare each whole image, cut it up, and put the source on top. `dl.extract_patches(image, 10)` gives every patch, since its default stride is 1.


# %% tags=["exercise"]
def stack(source, target):
    """All 10 x 10 patches of a pair, each image first brought to mean 0 and deviation 1: (200, N)."""
    ...  # your code goes here


check(stack)

# %% [markdown]
# `dl.learn_coupled` does that for a random sample of the patches, and calls `dl.learn`. We train on the top-left quarter of the gravel, and keep the rest for testing.

# %%
train = np.s_[:256, :256]
model = dl.learn_coupled(gravel[train], smooth[train], n_atoms=100, penalty=1.0)
model

# %% [markdown]
# Pick an atom: its lower half is a blurred copy of its upper half, with light and dark exchanged. The dictionary has discovered "blur and invert", one local pattern at a time.
#
# ## Code one half, and read off the other
#
# For a new image we have only $x^{(1)}$. So find the code from the source half alone, and use it with the target half:
#
# $$\hat a = \arg\min_a \; \tfrac12\|x^{(1)} - D_1 a\|_2^2 + \lambda_p \|a\|_1, \qquad \hat x^{(2)} = D_2\, \hat a . \tag{M9}$$
#
# A hat marks an estimate, $\arg\min_a$ means "the $a$ that minimises", and $\lambda_p$ is the penalty for prediction. (The paper prints the whole of $x$ and $D$ here. That comes to the same, because the unknown target half can always be set to $D_2 a$, and then adds no misfit.)
#
# Take one pixel per modality and a single atom, $d = (0.6, -0.8)$, which says that a bright source goes with a dark target. The pair $x = (3, -4)$ is exactly $5d$, so in training the soft threshold gives it the code $5 - \lambda$. From the source alone we minimise
# $\tfrac12(3 - 0.6a)^2 + \lambda_p|a|$. For positive $a$ the derivative is $0.36a - 1.8 + \lambda_p$, which vanishes at
#
# $$\hat a = 5 - \lambda_p / 0.36 .$$
#
# With $\lambda_p = 0.36$, that is 4, and we predict $-3.2$ in place of $-4$. Half an atom is shorter than a whole one, so the same penalty shrinks the weight nearly three times as much. **Prediction needs a smaller penalty than training.**
#
# **Predict.** That target was negative because its mean had been subtracted. Raw pixels never are: let the raw rule be $x^{(2)} = 8 - \tfrac43 x^{(1)}$. Can one atom learn it if we leave the means in?

# %%
source_pixel = np.linspace(0, 6, 25)
pixel_pairs = np.array([source_pixel, 8 - 4 / 3 * source_pixel])
origins = {"subtracted": pixel_pairs.mean(axis=1, keepdims=True), "left in": np.zeros((2, 1))}
lone_atom = {
    name: dl.learn(pixel_pairs - origin, 1, 0.1, epochs=30).atoms for name, origin in origins.items()
}


# %% tags=["figure"]
# Figure: prediction with one atom
@slider(prediction_penalty=np.linspace(0, 1.2, 21), means=list(origins))
def one_pixel(prediction_penalty=0.36, means="subtracted"):
    d, origin = lone_atom[means], origins[means]
    guess = (d[1:] @ dl.encode((pixel_pairs - origin)[:1], d[:1], prediction_penalty) + origin[1])[0]
    return Plot(
        f"The atom is ({abs(d[0, 0]):.2f}, {d[1, 0] * np.sign(d[0, 0]):.2f})",
        teach.points(*pixel_pairs, "training pairs", "sky", size=5),
        teach.line(source_pixel, guess, "prediction by (M9)"),
        teach.points(*origin, "a = 0", "black", "+", 14),
        x="source pixel", y="target pixel", xlim=(-0.4, 6.4), ylim=(-0.8, 9), width=1.8,
    )


# %% [markdown]
# With the means subtracted, the prediction is a soft threshold that closes in on the true line as the penalty falls. With the means left in, it slopes the wrong way, because the multiples of an atom form a line
# through the origin and this data does not. The paper does not mention this **centring**, but its method depends on it.
#
# ### Exercise 2: equation M9
#
# Split `D` into its two halves, whatever the size of the patches: the check begins with our one-pixel case. You may use `dl.encode`.


# %% tags=["exercise"]
def translate(X1, D, penalty):
    """Predicted target patches for the source patches X1, from the stacked dictionary D."""
    ...  # your code goes here


check(translate)

# %% [markdown]
# The library's version is just as short. Its `D1` is bundled with lesson 02's Gram matrix, so that this is computed only once. The solver takes one patch per row, hence the transposes.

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
# To predict a whole image, predict overlapping patches and average them, as the denoiser did. We score it on a region that training never saw, by the **root mean squared error** (RMSE): the typical error of a pixel, where black is 0 and white is 1.
#
# A result means little without a rival. The simplest is **ridge regression**: one matrix $W$ that maps every source patch to its target patch. It minimises the sum of the squared entries of $WX_1 - X_2$, plus a small number $\gamma$ times the sum of its own squared entries.
# Setting the gradient to zero gives $(WX_1 - X_2)X_1^\top + \gamma W = 0$, so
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
@slider(prediction_penalty=[0.0625, 0.125, 0.25, 0.5, 1, 2, 4], stride=range(3, 11))
def whole_image(prediction_penalty=0.25, stride=3):
    guess = model.predict(gravel[test], penalty=prediction_penalty, stride=stride)
    return [
        Picture(smooth[test], "True target"),
        Picture(guess, f"Prediction: RMSE {rmse(guess, smooth[test]):.3f} (ridge: {ridge_error:.3f})"),
        teach.signed(guess - smooth[test], "Prediction − truth", 0.2),
    ]


# %% [markdown]
# A large penalty drains the contrast, so that the error looks like the target with its sign reversed. A large stride shows a grid, since the pixels at a patch's rim depend on source pixels that lie outside it.
#
# At best the dictionary comes close to ridge regression. That is no disgrace: blurring and inverting is a linear rule, so one matrix is all that this pair needs. The gravel is useful because we know that its halves match perfectly, and can spoil them on purpose.
#
# ## Break it: pairs that do not match
#
# Real training pairs have bad regions: a fold in the specimen, a bleached spot, a local error of registration. The objective (M1) trusts every patch equally. Below we replace part of the training target with noise, learn 64 atoms, and
# test on the same clean region as before. We call an atom **wasted**, and frame it in orange, if its mean squared weight is at least ten times as large in the damaged part as in the sound part.
#
# **Predict.** If a tenth of the target is noise, does the error grow by about a tenth?

# %%
shares = [0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7]
damaged = {share: train_with_damage(share) for share in shares}
guessed = {share: case.model.predict(gravel[test]) for share, case in damaged.items()}
errors = {
    "dictionary": [rmse(guess, smooth[test]) for guess in guessed.values()],
    "ridge": [
        rmse(ridge_prediction(case.source, case.target, gravel[test]), smooth[test])
        for case in damaged.values()
    ],
}


# %% tags=["figure"]
# Figure: learning from a damaged pair
@slider(share_of_noise=shares, height=3.2)
def spoiled(share_of_noise=0.1):
    case = damaged[share_of_noise]
    return [
        [
            Picture(case.target, "Training target"),
            teach.atoms(case.model.atoms, f"{case.wasted.sum()} of 64 atoms are wasted", 10, marked=case.wasted, columns=16, width=1.9),
        ],
        [
            Picture(smooth[test], "Test: the true target", width=0.8),
            Picture(guessed[share_of_noise], "The dictionary's prediction", width=0.8),
            Plot(
                "Error on the test region",
                teach.line(shares, errors["dictionary"], "dictionary", style="o-"),
                teach.line(shares, errors["ridge"], "ridge", "orange", "o-"),
                teach.rule(x=share_of_noise),
                x="share of noise", y="RMSE", ylim=(0, 0.22),
            ),
        ],
    ]


# %% [markdown]
# A tenth of noise makes the error grow more than threefold, far more than ridge regression's, and the whole prediction fades. The wasted atoms are worse than useless. Each pairs a real source pattern with a faint, noisy target, so most of its
# length is in the source half. That makes it a cheap way to explain a source, and (M9), which sees only that half, uses it *more* than a good atom.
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
# Here is a clue to the cure. A dictionary can spend atoms on noise, but it cannot fit noise well, so the damaged patches should be left with larger residuals. Code the stacked patches with the whole of `D`, and return one squared length for each patch.


# %% tags=["exercise"]
def squared_residuals(X, D, penalty):
    """|x - D a|^2 for each stacked patch x, where a is its lasso code: (N,)."""
    ...  # your code goes here


check(squared_residuals)

# %% [markdown]
# ## Back to the cells
#
# We train on the left half of one frame, and predict part of its right half, which holds other cells.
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
print(f"Predicting the training mean everywhere gives RMSE {flat_error:.3f}")

# %% tags=["figure"]
# Figure: predicted nuclei, on a brighter scale
teach.show(
    Picture(truth, "True nuclei", limits=(0, 0.4)),
    *(Picture(guess, f"{name}: RMSE {rmse(guess, truth):.3f}", limits=(0, 0.4)) for name, guess in guesses.items()),
)

# %% [markdown]
# Ridge regression finds faint traces of the nuclei, and (M9) is barely better than a constant. One reason is built in. Flip the sign of a centred source patch, and its code flips, and so does the prediction. But a strong
# edge means "a cell is here" whether it runs from light to dark or from dark to light. Neither method can say that. The open exercise starts to remove this limit, and lesson 08 goes on to the predictor that you saw in lesson 00.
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
#
# Then explore on the cells. Your `stack` from exercise 1 makes the patches, and $D_1$ is `cell_model.source_atoms`. What happens if you give the positive and negative parts of each weight separate rows, `np.vstack([np.maximum(A, 0), np.maximum(-A, 0)])`, and why?


# %% tags=["exercise"]
def refit(X1, X2, D1, penalty, gamma):
    """The new D2, (pixels, atoms), from training patches X1 and X2 and the ridge penalty gamma."""
    ...  # your code goes here


check(refit)
