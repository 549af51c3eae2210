# %% [markdown]
# # 00 · What can a dictionary do?
#
# **Start here** · 10 minutes · needs no mathematics · next: [01 Sparse coding](01-sparse-coding.py)
#
# This course is about one idea: a picture can be built from a few standard pieces, and the pieces can be learned. It follows two research papers that put the idea to work.
# Here are their results, each computed by the code on this page. A map of the course and a table of its notation follow.
#
# In the notebook, **press Shift+Enter again and again** as you read. Each press runs one cell and moves to the next, and the fourth brings up the first slider. The very first run has some pauses, while the solvers are compiled for your machine.

# %%
import warnings

import numpy as np

import dlkit as dl
from dlkit import teach
from dlkit.experiments.perturbations import landmark_error, perturb
from dlkit.multimodal.model import learn_predictor
from dlkit.teach import Picture, slider

# %% [markdown]
# ## A few pieces make a picture
#
# Cut a photograph into **patches** of 8 × 8 pixels. Rebuild each one from its mean brightness and a few of the 256 standard pieces on the right. The pieces are called **atoms**, and together they are a **dictionary**.
#
# **Try it.** A patch has 64 pixels. How few atoms will do?

# %% tags=["figure"]
# Figure: a photograph from a few atoms per patch
photo = dl.datasets.photograph("camera")[64:256, 160:352]
patches, cosines = dl.extract_patches(photo, 8, stride=8), dl.dct_atoms(8, 256)


@slider(atoms_per_patch=[1, 2, 3, 4, 5, 6, 8, 10, 12, 16])
def few_atoms(atoms_per_patch=2):
    codes = dl.omp(patches - patches.mean(axis=0), cosines, n_nonzero=atoms_per_patch)
    rebuilt = dl.assemble_patches(cosines @ codes + patches.mean(axis=0), photo.shape, 8, stride=8)
    return [
        Picture(photo, "The photograph", teach.boxes((136, 24), 8)),
        Picture(rebuilt, f"Rebuilt from {atoms_per_patch} per patch"),
        teach.atoms(cosines, "The boxed patch uses the orange atoms", marked=codes[:, 411] != 0),
    ]


# %% [markdown]
# By eight or so, the two are hard to tell apart. Choosing those few atoms is **sparse coding**. These ones are plain waves, but atoms can also be **learned** from examples, and then they carry knowledge about those examples. Each paper uses that knowledge in its own way.
#
# ## Paper M: turn one kind of image into another
#
# Take two images of the same thing, a **source** and a **target**, and learn atoms in pairs: *this* in the source goes with *that* in the target. Given a new source, those atoms predict its target.
#
# But real training pairs are damaged in places, and atoms that learn from the damage spoil every prediction. Paper M lets the dictionary judge its own training data. It keeps a **confidence** in each patch, drops the doubtful ones, and learns again.
#
# Our source is gravel, and our target is the same gravel, blurred and inverted. We spoil a square of the target, and do not say where. The top row is training. The bottom row is a test on other gravel; its errors are root mean squares, where black is 0 and white is 1.
#
# **Try it.** Make the damage grow, and compare the three predictions.

# %% tags=["figure"]
# Figure: learning from a damaged pair
gravel, smooth = dl.datasets.texture_pair()
source, new_source, new_target = gravel[:192, :192], gravel[320:416, 320:416], smooth[320:416, 320:416]


def learn_with_damage(percent):
    """The damaged target, the share of the patches over each pixel that are kept, and predictions."""
    target, side = smooth[:192, :192].copy(), round(192 * (percent / 100) ** 0.5)
    square = slice(96 - side // 2, 96 - side // 2 + side)
    target[square, square] = np.random.default_rng(0).normal(target.mean(), 0.2, (side, side))
    X = np.vstack([dl.extract_patches(image, 10, stride=4) for image in (source, target)])
    mean = np.repeat([source.mean(), target.mean()], 100)[:, None]
    fit = dl.learn_em(X - mean, n_atoms=64, mean=mean)  # the paper's Algorithm 1

    def predict(D):
        codes = dl.encode(dl.extract_patches(new_source - source.mean(), 10, stride=3), D[:100], 0.075)
        return dl.assemble_patches(D[100:] @ codes, new_source.shape, 10, stride=3) + target.mean()

    kept = dl.assemble_patches(np.ones((100, 1)) * fit.kept, target.shape, 10, stride=4)
    return target, kept, {
        "Linear regression": learn_predictor(source, target, "ridge", count=2000).predict(new_source),
        "Trusting every patch": predict(fit.start),
        "Paper M": predict(fit.atoms),
    }


def error(guess):
    return np.sqrt(np.mean((guess - new_target) ** 2))


trained = {percent: learn_with_damage(percent) for percent in (0, 10, 20, 30, 40)}


@slider(percent_damaged=list(trained), height=2.6)
def damage(percent_damaged=30):
    target, kept, guesses = trained[percent_damaged]
    return [
        [Picture(source, "Training source"), Picture(target, "Training target"),
         Picture(kept, "Confidence", colours="cividis", bar="share of patches kept")],
        [Picture(new_target, "Test: the true target\n"),
         *(Picture(guess, f"{name}\nerror {error(guess):.3f}") for name, guess in guesses.items())],
    ]


# %% [markdown]
# Paper M drops the whole square, and its prediction stays sharp while the others fade. With no damage the three tie: plain linear regression is all that this easy pair needs.
# Notice that the paper's rule also drops most of the sound patches, and gets by on the rest. Lesson 05 traces that to a missing term in one equation.
#
# ### What a prediction is for
#
# Biologists photograph the same cells in ordinary light and with a dye that shows only the nuclei. They must then line the two up, or **register** them, which is hard when the images look nothing alike.
# So predict the nuclei from the light, and line up like with like. We learn on one half of a real image and test on the other, with lesson 08's improved predictor.

# %%
light, nuclei = (frames[9] for frames in dl.datasets.microscopy())
predictor = learn_predictor(light[:, :288], nuclei[:, :288], count=10_000)
cells, dyed = light[:, 330:540], nuclei[:, 330:540]
predicted = predictor.predict(cells)

# %% [markdown]
# Now we turn and shift the light image, along with its prediction, and ask two methods to put it back. One uses the prediction. The other is the usual rival, *mutual information*, which compares the two raw images. In the bottom row, green shows where the nuclei really are, and
# magenta shows where a method has put them. Where the two coincide, they add to white.
#
# **Try it.** Turn the image further. Does either method lose its way?

# %% tags=["figure"]
# Figure: lining up two kinds of image
def knock_and_restore(degrees):
    """The true movement, and each method's estimate of it."""
    truth = dl.Rigid(cells.shape, degrees, (6, -10))
    (moved_cells, valid), (moved_prediction, _) = perturb(cells, truth), perturb(predicted, truth)
    with warnings.catch_warnings(action="ignore", category=dl.RegistrationWarning):  # we measure it
        return truth, {
            "Before": dl.Rigid(cells.shape),
            "Mutual information": dl.register(dyed, moved_cells, "mi", valid),
            "Predict, then align": dl.register(dyed, moved_prediction, "ssd", valid),
        }


def overlaid(truth, found, name):
    green, magenta = (np.clip(2.5 * x - 0.25, 0, 1) for x in (dyed, found.resample(perturb(dyed, truth)[0])))
    return Picture(np.dstack([magenta, green, magenta]), f"{name}: {landmark_error(found, truth):.1f} pixels off")


knocked = {degrees: knock_and_restore(degrees) for degrees in (0, 10, 20, 30)}


@slider(degrees_turned=list(knocked), height=2.9)
def line_up(degrees_turned=10):
    truth, estimates = knocked[degrees_turned]
    return [
        [Picture(perturb(cells, truth)[0], "Cells in light, moved"),
         Picture(perturb(predicted, truth)[0], "Nuclei predicted from the light", limits=(0, 0.5)),
         Picture(dyed, "The real nuclei", limits=(0, 0.5))],
        [overlaid(truth, found, name) for name, found in estimates.items()],
    ]


# %% [markdown]
# The prediction is blurred, and it marks some nuclei that are not there. Yet it brings the images to within two pixels at every angle, while mutual information settles four or five pixels from the truth. Lesson 07 shows what misleads it.
#
# ## Paper D: restore what the camera never recorded
#
# A coarse camera records only the mean of each 4 × 4 block, with a little noise: one number in place of sixteen. The other fifteen must be guessed. Paper D **designs** a dictionary for that job. It rehearses on sharp examples, and moves the atoms to make the guesses better.
# We give it the lower half of a photograph of a wall.

# %%
wall, camera = dl.datasets.photograph("brick"), dl.Average(4)
designed = dl.design([wall[256:]], camera, noise=0.01, n_atoms=64, steps=120)  # a short training

# %% [markdown]
# We test on the upper half, beside the best of three methods that use no dictionary. The scores are in decibels (dB). Higher is better, and 3 dB more means half the squared error.
#
# **Try it.** Wipe from one result to the other. Then show the wall's dictionary a cat.

# %% tags=["figure"]
# Figure: an image from its 4 × 4 means
subjects = {"wall": wall[64:192, 192:320], "cat": dl.datasets.photograph("chelsea")[60:188, 110:238]}


def restore(truth):
    data = dl.observe(camera, truth, 0.01)
    simple = (designed.baseline(name, data) for name in ("spline", "Tikhonov", "TV"))
    return data, max(simple, key=lambda x: dl.psnr(x, truth)), designed.recover(data)


restored = {name: restore(truth) for name, truth in subjects.items()}


@slider(wipe=range(0, 129, 16), subject=list(subjects))
def recovery(wipe=64, subject="wall"):
    truth, (data, simple, ours), grey = subjects[subject], restored[subject], (0.15, 0.8)
    title = f"Left: designed dictionary, {dl.psnr(ours, truth):.1f} dB\nRight: best simple method, {dl.psnr(simple, truth):.1f} dB"
    wiped = np.hstack([ours[:, :wipe], simple[:, wipe:]])
    return [
        Picture(data, "What the camera records\n", limits=grey),
        Picture(wiped, title, teach.rule(x=np.clip(wipe - 0.5, 0, 127), colour="orange", style="-"), limits=grey),
        Picture(truth, "The truth\n", limits=grey),
    ]


# %% [markdown]
# On the wall the dictionary gains more than 2 dB: it knows that mortar runs in clean, straight lines. On the cat it loses, since what it knows is walls. A dictionary is a set of expectations, and helps only where they hold.
#
# This `dl.design` is the paper's idea with the improvements of lesson 15. Most of its gain here would also come from an ordinary learned dictionary. With the paper's own settings the gain over the simple methods is mostly small or absent, and lesson 14 shows why its published figures look better.

# %% [markdown]
# ## How to use the notebooks
#
# - Step through a lesson as you did here. Or choose **Run ▸ Run All Cells**, wait until it has finished, and read from the top. Run it again whenever you reopen it, since sliders need a running notebook.
# - Answer each **Predict** question before you touch the slider under it. A wrong guess teaches the most.
# - Each exercise is a function for you to finish. Edit it, and press **Shift+Enter** to have it checked. Hints and the solution unfold beneath it. Nothing else depends on your answers.
# - Cells that only draw are folded to one line. Click one to see inside.
# - The notebooks are your own copies, so change anything. For a fresh copy, rename yours and run `dlkit lab` again.

# %% [markdown]
# ## The map
#
# You need linear algebra, a little calculus and numpy. Each lesson takes about 45 minutes, and the last about 30. After lesson 03 the course forks, and you may take either paper first.
#
# ```text
#                  +--> 04 > 05 > 06 > 07 > 08 ------------> 16     paper M
# 01 > 02 > 03 ----+
#                  +--> 09 > 10 > 11 --+--> 15 ------------> 16     paper D
#                                      +--> 12 --+--> 13
#                                                +--> 14
# ```
#
# | lesson | what you learn | needs |
# |---|---|---|
# | [01 Sparse coding](01-sparse-coding.py) | why a penalty on absolute values picks few atoms, and a first solver | |
# | [02 Exact and fast](02-exact-and-fast.py) | how to prove a code the best, and find it in a few steps | 01 |
# | [03 Learning a dictionary](03-learning-a-dictionary.py) | how to learn atoms from examples, and remove noise with them | 02 |
# | [04 Two modalities, one code](04-two-modalities.py) | how paired atoms predict one image from another | 03 |
# | [05 Which patches to trust](05-which-patches-to-trust.py) | a confidence for each patch, by Bayes' rule | 04 |
# | [06 Robust learning by EM](06-robust-learning.py) | how to learn the atoms and the confidence together | 05 |
# | [07 Registration](07-registration.py) | how to line up two images, with and without a prediction | 06 |
# | [08 When pairs really disagree](08-when-pairs-disagree.py) | damage that is not noise, and better predictors | 07 |
# | [09 Inverse problems and risk](09-inverse-problems.py) | what a camera cannot see, and how to score a guess at it | 03 |
# | [10 IRLS](10-irls.py) | sparse codes by repeated least squares | 09 |
# | [11 Differentiating a solver](11-differentiating-a-solver.py) | which way to move each atom | 10 |
# | [12 Reduced SQP](12-reduced-sqp.py) | the paper's optimiser, which moves atoms and codes at once | 11 |
# | [13 Design without noise](13-design-without-noise.py) | the same, when the data must be fitted exactly | 12 |
# | [14 Design on real images](14-design-on-real-images.py) | the paper's experiments, read critically | 12 |
# | [15 Beating the baselines](15-beating-the-baselines.py) | what it takes to win; other losses and instruments | 11 |
# | [16 Your own images](16-your-own-images.py) | both methods on your files | 08 or 15 |
#
# | short path | lessons |
# |---|---|
# | Dictionary learning in an afternoon | 01 to 03 |
# | Paper M, as published | 01 to 07 |
# | Paper D, as published | 01 to 03, then 09 to 14 |
# | The method that restored the wall | 01 to 03, 09 to 11, then 15 |
# | Results on your own files today | 16, looking back when you want the reasons |

# %% [markdown]
# ## Notation
#
# Skip this now, and come back when a letter puzzles you. You will not need the papers, but each lesson keeps close to its paper's letters so that you can read them side by side. A label such as (M3) or (D12a) is that equation's number in paper M or D.
#
# - **Paper M** is Cao, Jojic, Modla, Powell, Czymmek and Niethammer, *Robust Multimodal Dictionary Learning*.
# - **Paper D** is a manuscript on designing a dictionary for an inverse problem. Its published relative is Horesh and Haber, Inverse Problems 25 (2009) 095009.
#
# ### What both papers use
#
# Patches, atoms and codes are always **columns**.
#
# | meaning | paper M | lessons 01–08 | paper D | lessons 09–16 | in code |
# |---|---|---|---|---|---|
# | the dictionary | $\tilde D$ | $D$ | $D_L$, or $D$ | $D$ | `D`, `.atoms` |
# | the number of atoms | $k$ | $K$ | | $K$ | `n_atoms` |
# | a patch; all the patches | $\tilde x_i$ | $x$; $X$ | $P^j m$; $Pm$ | $P_j m$; $Pm$ | `x`; `X` |
# | the pixels in a patch | | $d$, from 05 | $l$ | $l$ | `len(D)` |
# | a patch's code; all the codes | $\alpha_i$; $\alpha$ | $a$; $A$ | $u^j$; $u$ | $u_j$; $u$ | `a`; `A` or `u` |
# | the penalty on a code | $\lambda$ | $\lambda$ | $\alpha$ | $\alpha$ | `penalty`; also `alpha` from 09 |
# | the number of examples | $N$ patches | $N$ | $s$ images | $s$ | `count` for patches |
#
# The penalty always has the same scale: a code minimises $\tfrac12\|x - Da\|_2^2 + \text{penalty} \cdot \|a\|_1$.
#
# ### Letters that change their meaning
#
# Above all, **$\alpha$ is paper M's code but paper D's penalty, and $\lambda$ is paper M's penalty but paper D's multiplier.** The lessons write $a$ for paper M's $\alpha$.
#
# | letter | in lessons 01–08 | in lessons 09–16 |
# |---|---|---|
# | $\alpha$ | not used; in paper M, the code | the penalty |
# | $\lambda$ | the penalty | Lagrange multipliers, `lam` |
# | $x$ | a patch | the recovered image |
# | $A$ | the codes of all the patches | the matrix from codes to data |
# | $d$ | with a subscript, an atom; from 05, a plain $d$ counts pixels | the data |
# | $m$ | the moving image, in 07 | the true image |
# | $\mu$ | the mean of a patch | the damping of a step, in 12 and 13; a mean again in 15 |
# | $\delta$ | the rule that rounds a confidence to 0 or 1 | a small change, as in $\delta u$ |
# | $u$ | a trial residual, in 02 | the codes |
# | $L$ | what limits ISTA's step, in 01 | the loss |
#
# Other letters, such as $c$, $r$, $s$, $t$, $v$ and $w$, are working names. Each lesson says what it means by them.
#
# ### Only in paper M (lessons 04–08)
#
# | symbol | meaning | in code |
# |---|---|---|
# | $x^{(1)}$, $x^{(2)}$ | a source patch and its target, cut from the paper's images $I_1$ and $I_2$ | columns of `X1`, `X2` |
# | $D_1$, $D_2$ | the source and target halves of the atoms | `D1`, `D2` |
# | $h$ | a patch's hidden label: 0 if its halves correspond, and 1 if not | `kept` is True where $h = 0$ |
# | $p(h = 0 \mid x)$ | the confidence in a patch | `confidence` |
# | $\sigma_0$, $\sigma_1$ | the noise in patches that do and do not correspond | `sigma0`, `sigma1` |
# | $\pi_1$ | the share expected not to correspond; the paper's $\pi$ | `prior` |
# | $\theta$ | everything that is being estimated | |
#
# ### Only in paper D (lessons 09–16)
#
# | symbol | meaning | in code |
# |---|---|---|
# | $J$, $\eta$ | the instrument, and its noise: $d = Jm + \eta$. The paper also writes $b$ for the data | `J`; `noise` is the size of $\eta$ |
# | $\Phi$ | builds the image from the codes, $x = \Phi u$. The paper calls this $D$ too | `Phi` |
# | $t$, $\epsilon$ | the rounded absolute value, $t = \sqrt{u^2 + \epsilon}$ | `t`, `eps` |
# | $G$, $\beta$ | the jumps between patches, and their weight, which the paper lacks | `beta` |
# | $g$ | the gradient that the codes must bring to zero | `g` |
# | $\xi$ | the multipliers that enforce an exact fit | `xi` |
# | $\mathcal L$ | the Lagrangian; a subscript marks a derivative, as in $\mathcal L_u$ or $g_D$ | `g_D` for $g_D$ |

# %% [markdown]
# That is the end of the tour. The course begins with [01 Sparse coding](01-sparse-coding.py).
#
# If **Run All Cells** has just dropped you here, scroll back to the top.
