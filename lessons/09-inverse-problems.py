# %% [markdown]
# # 09 · How can we recover what was never measured?
#
# **Inverse problems and risk** · 45 minutes · needs only lessons 01 to [03](03-learning-a-dictionary.py) · previous: [08 When pairs really disagree](08-when-pairs-disagree.py) · next: [10 IRLS](10-irls.py)
#
# By the end you can
#
# 1. say what a camera cannot see, and how a dictionary fills it in;
# 2. score a dictionary by its loss, its risk and its empirical risk;
# 3. read a "loss reduction" without being misled by it.

# %%
import numpy as np

import dlkit as dl
from dlkit import teach
from dlkit.inverse.risk import loss
from dlkit.teach import Picture, Plot, check, slider

cat = dl.datasets.photograph("chelsea")
m, m_other = cat[72:168, 124:220], cat[88:184, 268:364]  # one eye to learn from, and one to test on
J = dl.Average(4)  # a camera that records the mean of each 4 x 4 block

# %% tags=["figure"]
# Figure: two images that a coarse camera cannot tell apart
bricks = dl.datasets.photograph("brick")[:192:2, :192:2]
impostor = bricks + np.kron(J(m - bricks), np.ones((4, 4)))
teach.show(*(
    Picture(image, title, limits=(0, 0.8))
    for title, image in {"An eye: 96 × 96": m, "Its data: 24 × 24": J(m), "Another image": impostor, "Its data: the same": J(impostor)}.items()
))

# %% [markdown]
# This camera records only the mean of each 4 × 4 block: 576 numbers about 9,216 pixels. Two very different images give it exactly the same numbers. Working back from the data to the image is an **inverse problem**. The data cannot settle it,
# so something else must choose. Here that will be a dictionary, and the question of this lesson and the next five is: **which dictionary chooses best?**
#
# They follow "paper D", a manuscript on designing dictionaries. Its published relative is Horesh and Haber, *Sensitivity computation of the ℓ₁ minimization problem and its application to dictionary design of ill-posed problems*,
# Inverse Problems 25 (2009) 095009. Equation numbers, and the slips that we point out, refer to the manuscript. You need neither.
#
# We adopt its letters, which differ from ours so far:
#
# | | in lessons 01 to 03 | from now on |
# |---|---|---|
# | the code | $a$ | $u$ |
# | the penalty | $\lambda$, `penalty` | $\alpha$, `alpha` |
# | $x$ is | a patch that we are given | a whole image that we estimate |
# | $d$ is | an atom | the data |
#
# ## What the camera cannot see
#
# Read an image row by row into a column. A linear camera is then a matrix $J$, the **forward operator**:
#
# $$d = J m + \eta .$$
#
# | symbol | meaning | shape here | in code |
# |---|---|---|---|
# | $m$ | the true image | 96 × 96 pixels | `m` |
# | $J$ | the forward operator | 576 × 9,216 | `J(m)` applies it |
# | $\eta$ | Gaussian noise, of standard deviation $\sigma$ | 24 × 24 values | $\sigma$ is `noise` |
# | $d$ | the data | 24 × 24 values | `d` |
# | $x$ | our estimate of $m$ | 96 × 96 pixels | `x` |
#
# Nearly all of this lesson can be seen in the smallest such camera, which averages two pixels: $J = (\tfrac12 \;\; \tfrac12)$. The image $(3, 4)$ gives $d = 3.5$, and so do $(4, 3)$ and $(0, 7)$. They differ by multiples of $(1, -1)$, which $J$ sends to zero.
# All that $J$ sends to zero forms its **null space**. Removing the noise would not reveal that part of an image; it has to be guessed.
#
# ### Exercise 1: the invisible part
#
# Subtract from each pixel the mean of its 4 × 4 block. `dl.Average(4)(m)` gives the means, and `np.kron(means, np.ones((4, 4)))` repeats each one over its block.


# %% tags=["exercise"]
def invisible_part(m):
    """The part of the image m that dl.Average(4) cannot see: same shape as m."""
    ...  # your code goes here


check(invisible_part)

# %% [markdown]
# ## The classical guess: be smooth
#
# A rule that chooses among the images that fit is called **regularisation**. The classical rule, **Tikhonov's**, charges for roughness. Let $C$ be the matrix that takes the differences between neighbouring pixels, and choose a price $\gamma$:
#
# $$\min_x \;\tfrac12\|Jx - d\|_2^2 + \tfrac{\gamma}{2}\|Cx\|_2^2 .$$
#
# For two pixels, $C = (-1 \;\; 1)$, and with $d = 3.5$ the flat image $(3.5, 3.5)$ makes both terms vanish. In general we use a rule that these lessons need again and again: the gradient of $\tfrac12\|Jx - d\|_2^2$ is $J^\top(Jx - d)$, whatever the matrix. So the minimum is where
#
# $$J^\top(Jx - d) + \gamma\, C^\top C x = 0 ,$$
#
# which is a linear system. `dl.tikhonov` solves it. Here it is on the eye, from data that `dl.observe` simulates with $\sigma = 0.01$.

# %%
d, d_other = dl.observe(J, m, noise=0.01, seed=0), dl.observe(J, m_other, noise=0.01, seed=1)
gamma = dl.tune_tikhonov(J, d, m)  # the price that brings x nearest to m
smooth = dl.tikhonov(J, d, gamma)

# %% tags=["figure"]
# Figure: the eye, recovered by Tikhonov's rule
teach.show(
    Picture(m, "The truth m", limits=(0, 0.8)),
    Picture(smooth, "Tikhonov's estimate x", limits=(0, 0.8)),
    teach.signed(smooth - m, "Its error x − m", 0.2),
)

# %% [markdown]
# The blocks have gone, but the fur has not come back. This is the **baseline**: the simple method that a dictionary has to beat.
#
# ### Exercise 2: Tikhonov's estimate
#
# Collect the terms in $x$ on one side of the system above, and use `np.linalg.solve`.


# %% tags=["exercise"]
def smoothest_fit(J, d, C, gamma):
    """Tikhonov's x: (pixels,). J is (data, pixels), d is (data,) and C is (differences, pixels)."""
    ...  # your code goes here


check(smoothest_fit)

# %% [markdown]
# ## Another guess: be sparse
#
# Suppose instead that the image is a few atoms, $x = Du$. We cannot compare $Du$ with the image, but we can photograph it and compare that with the data:
#
# $$\min_u \;\tfrac12\|JDu - d\|_2^2 + \alpha\|u\|_1 . \tag{D1}$$
#
# This is the lasso of lesson 01, with the dictionary $JD$: the atoms as the camera sees them. We find $u$ with those, and then build $x$ with the real ones. If there is no noise, we can demand an exact fit, which is the limit of (D1) as $\alpha$ falls to zero:
#
# $$\min_u \;\|u\|_1 \tag{D2a}$$
#
# $$\text{subject to} \quad JDu - d = 0 . \tag{D2b}$$
#
# The paper calls finding $u$ for a given $D$ the **forward problem**, to set it apart from the search for $D$ that comes later.
#
# Try it with lesson 01's atoms $(1, 0)$, $(0, 1)$ and $(0.6, 0.8)$. The averaging camera sees them as $JD = (0.5,\, 0.5,\, 0.7)$. The cheapest way to make $d = 3.5$ is to use the brightest of these alone:
# $u = (0, 0, 5)$, so $x = (3, 4)$. The data gave the weight, and **the atom supplied the detail**.
#
# With a penalty, the brightest atom is still the only one used. Call its brightness $b$, here 0.7. As in lesson 01, a positive weight must make the derivative $b(bu - d) + \alpha$ zero, so $u = (bd - \alpha)/b^2$: a soft threshold again.

# %%
cameras = {"mean of both": np.array([0.5, 0.5]), "pixel 1 only": np.array([1.0, 0])}


def toy_atoms(angle):
    """The third atom stands at `angle` degrees; (0.6, 0.8) is at 53."""
    return np.array([[1, 0, np.cos(np.radians(angle))], [0, 1, np.sin(np.radians(angle))]])


def toy_estimate(J, D, d, alpha=0):
    """x = D u by (D1), or by (D2) if alpha is 0. An array of data gives one x in each row."""
    brightest = np.argmax(np.abs(J @ D))
    b = J @ D[:, brightest]
    return np.multiply.outer(dl.soft_threshold(b * d, alpha) / b**2, D[:, brightest])


# %% [markdown]
# ## The loss
#
# Was the guess right? To find out, stage a rehearsal: take an image $m$ that we know, simulate its data, recover $x$, and compare. The **loss** $L$ (no relation to ISTA's $L$) is
#
# $$L(m, D) = \tfrac12\|x(D, m) - m\|_2^2 , \tag{D3}$$
#
# where $x(D, m) = Du$, and $u$ solves the forward problem for the simulated data. So we put $d = Jm$ into (D2), or $d = Jm + \eta$ into (D1):
#
# $$\min_u \;\|u\|_1 \quad \text{subject to} \quad JDu - Jm = 0 , \tag{D4}$$
#
# $$\min_u \;\tfrac12\|JDu - Jm - \eta\|_2^2 + \alpha\|u\|_1 . \tag{D5}$$
#
# In code, the loss is `loss(x, m)`. Notice what has changed since lesson 03. There the code was fitted to the image itself. Here it sees only the data, but is judged on all of $m$, null space included.
#
# **Predict.** The truth is $(3, 4)$, and there is no noise. As the third atom turns (the arrows are drawn a little too long), what path does $x$ follow? Does the perfect atom still help if the camera records only pixel 1?

# %% tags=["figure"]
# Figure: the atom decides what the data leaves open
m_toy, angles = np.array([3.0, 4]), np.arange(5, 86, 2)


@slider(angle=angles, alpha=np.linspace(0, 1.5, 16), camera=list(cameras))
def turning(angle=29, alpha=0, camera="mean of both"):
    J = cameras[camera]
    estimates = {a: toy_estimate(J, toy_atoms(a), J @ m_toy, alpha) for a in angles}
    losses = [loss(x, m_toy) for x in estimates.values()]
    same_data = m_toy[:, None] + np.outer([J[1], -J[0]], [-20, 20])
    return [
        Plot(
            "Three atoms, and x = ({:.2f}, {:.2f})".format(*estimates[angle]),
            teach.line(*same_data, "same data", "grey", "--"),
            teach.line(*np.outer(estimates[angle], [0, 1]), colour="sky", style=":"),
            teach.arrows(1.5 * toy_atoms(angle), ["1" if angle > 14 else "", "2" if angle < 76 else "", "3"]),
            teach.points(*m_toy, "truth m", "green", "s", 11),
            teach.points(*estimates[angle], "estimate x"),
            x="pixel 1", y="pixel 2", xlim=(-0.7, 7.5), ylim=(-0.7, 7.5), equal=True,
        ),
        Plot(
            f"Loss {loss(estimates[angle], m_toy):.2f}",
            teach.line(angles, losses), teach.points(angle, loss(estimates[angle], m_toy)),
            x="angle of the third atom, degrees", y="loss", ylim=(-0.4, 12.5),
        ),
    ]


# %% [markdown]
# The estimate lies where the atom's direction meets the dashed line of images that fit the data, so at 53° it is the truth. A penalty pulls it back toward zero. The second camera sees atom 1 as the brightest, so the third is never used, however right it is.
# **A dictionary is good only for a particular $J$.**
#
# ## On a real image
#
# A whole image is cut into patches, and patch $j$ gets a code $u_j$. Stack all the codes into one long column $u$. Building every patch $Du_j$ and putting it in its place is a linear map, which we call $\Phi$:
#
# $$x = \Phi u .$$
#
# So for a whole image, read $\Phi$ for $D$ in (D1) to (D5). Like the paper, we take 128 atoms and 4 × 8 patches that do not overlap. We no longer take out each patch's mean: the code must supply that too.
#
# `dl.noisy_problem` states the forward problem, and `dl.reconstruct` solves it. Two settings can wait: `eps` rounds the corner of $|u|$ (lesson 10), and `beta` charges for jumps between patches (lesson 11).

# %%
cosines = dl.dct_atoms((4, 8), 128)


def forward_problem(d, alpha):
    return dl.noisy_problem(J, d, (4, 8), alpha=alpha, eps=1e-3, beta=8 * alpha)


def recover(d, D, alpha):
    return dl.reconstruct(forward_problem(d, alpha), D).image


alphas = [1.25e-4, 1e-3, 4e-3, 8e-3, 1.6e-2, 3.2e-2]
recovered = {alpha: recover(d, cosines, alpha) for alpha in alphas}

# %% [markdown]
# **Predict.** With the best $\alpha$, will cosine atoms bring back the fur?


# %% tags=["figure"]
# Figure: the eye, recovered with cosine atoms
@slider(alpha=alphas)
def real_image(alpha=1.25e-4):
    x = recovered[alpha]
    return [
        Picture(x, "The estimate x", limits=(0, 0.8)),
        teach.signed(x - m, "Its error x − m", 0.2),
        Plot(
            f"Loss {loss(x, m):.1f}",
            teach.line(alphas, [loss(image, m) for image in recovered.values()], "cosines", style="o-"),
            teach.rule(y=loss(smooth, m), label="Tikhonov", colour="green"),
            teach.points(alpha, loss(x, m)),
            x="penalty α", y="loss", log="x", ylim=(0, 62), width=1.1,
        ),
    ]


# %% [markdown]
# The fur stays in the error, at every $\alpha$: it lies mostly in the null space, and cosines know nothing about cats. A large penalty also darkens the image, and even the best one only comes close to Tikhonov.
#
# ## Risk: average over the noise
#
# The loss depends on the luck of one draw of $\eta$. To remove the luck, average over all draws. That average is written $\mathbb{E}_\eta$, and the result is the **risk**:
#
# $$\operatorname{risk}(m, D) = \tfrac12\, \mathbb{E}_\eta \|x(D, m) - m\|_2^2 . \tag{D6}$$
#
# In practice we average over a number of simulated draws. Return to two pixels and $\alpha = 0$, and let the truth be $(4, 3)$, which the atom $(0.6, 0.8)$ does not suit.
#
# **Predict.** As the noise falls to zero, does the risk?

# %%
averaging, awkward = cameras["mean of both"], np.array([4.0, 3])
D_toy = np.array([[1, 0, 0.6], [0, 1, 0.8]])
draws = np.random.default_rng(0).standard_normal(2000)


def rehearse(noise):
    """The estimate and its loss for each draw. The risk is the mean of those losses."""
    x = toy_estimate(averaging, D_toy, averaging @ awkward + noise * draws)
    return x, 0.5 * np.sum((x - awkward) ** 2, axis=1)


# %% tags=["figure"]
# Figure: many draws of the noise
noises = np.linspace(0, 1.2, 13)
risks = [rehearse(noise)[1].mean() for noise in noises]


@slider(noise=noises)
def luck(noise=0.5):
    x, losses = rehearse(noise)
    return [
        Plot(
            "Estimates from 40 draws",
            teach.line([0, 7], [7, 0], "same data", "grey", "--"),
            teach.points(*awkward, "truth m", "green", "s", 11),
            teach.points(*x[:40].T, "estimates", size=3.9),
            x="pixel 1", y="pixel 2", xlim=(-0.5, 7.5), ylim=(-0.5, 7.5), equal=True,
        ),
        Plot(
            f"Risk {losses.mean():.2f}",
            teach.line(noises, risks, "risk: the mean loss"),
            teach.points(np.full(40, noise), losses[:40], "the 40 losses", size=3.9),
            x="noise σ", y="loss", ylim=(0, 6),
        ),
    ]


# %% [markdown]
# The noise scatters the estimates along the atom, but around the wrong place. Without noise, $x$ is $(3, 4)$ and the risk is still 1. Error that no averaging removes is called **bias**. With a null space some bias is unavoidable, and to design a dictionary is to choose
# a bias that suits our images.
#
# ## Empirical risk: average over examples
#
# The risk still depends on $m$, which in real use is unknown. But we may have $s$ **training images** $m_1, \dots, m_s$ of the same kind. Their mean risk is the **empirical risk**, and the best dictionary $\hat D$ is the one that minimises it:
#
# $$\hat D = \arg\min_D \;\frac{1}{2s}\, \mathbb{E}_\eta \sum_{i=1}^{s} \|x(D, m_i) - m_i\|_2^2 . \tag{D7}$$
#
# This is the **design problem**. It is hard because every term hides a whole forward problem. To keep the cost down we replace $\mathbb{E}_\eta$ by one draw of the noise for each example, as the paper does without comment.
#
# ### Exercise 3: the empirical risk
#
# Rehearse on each example, and return the mean loss. `recover(d)` is any method that turns data into an image. `images` and `etas` hold one example in each row.


# %% tags=["exercise"]
def mean_rehearsal_loss(recover, J, images, etas):
    """The quantity that (D7) minimises, with the one draw etas[i] for images[i]. J is a matrix."""
    ...  # your code goes here


check(mean_rehearsal_loss)

# %% [markdown]
# Our small dictionary has only one angle to choose, so we can solve (D7) by trying every angle. Here is a world of 3,000 two-pixel images, of which we may train on only a few.
#
# **Predict.** We choose the best atom for a single example. Is its loss on that example a fair forecast of its loss on the others?

# %%
random = np.random.default_rng(6)
turns = np.radians(random.normal(60, 12, 3000))
world = (random.uniform(3, 6, 3000) * [np.cos(turns), np.sin(turns)]).T
world_data = world @ averaging + random.normal(0, 0.1, 3000)
world_losses = np.array(
    [  # one row for each angle, and one column for each image
        0.5 * np.sum((toy_estimate(averaging, toy_atoms(angle), world_data) - world) ** 2, axis=1)
        for angle in angles
    ]
)


# %% tags=["figure"]
# Figure: the empirical risk of a few examples
@slider(examples=[1, 2, 3, 5, 10, 20, 50, 100, 300])
def few_examples(examples=1):
    empirical, overall = world_losses[:, :examples].mean(axis=1), world_losses.mean(axis=1)
    best = empirical.argmin()
    return [
        Plot(
            f"The best atom for them: {angles[best]}°",
            teach.points(*world[:800].T, "all images", "sky", size=2),
            teach.points(*world[:examples].T, "examples", "orange", size=9 if examples < 10 else 4),
            teach.line(*np.outer(toy_atoms(angles[best])[:, 2], [0, 8]), "atom's line", "black", ":"),
            x="pixel 1", y="pixel 2", xlim=(-0.5, 7.5), ylim=(-0.5, 7.5), equal=True,
        ),
        Plot(
            f"It promises {empirical[best]:.2f} and delivers {overall[best]:.2f}",
            teach.line(angles, overall, "on all images"),
            teach.line(angles, empirical, "on the examples", "orange"),
            teach.rule(x=angles[best]),
            x="angle of the third atom, degrees", y="mean loss", ylim=(-0.1, 4),
        ),
    ]


# %% [markdown]
# One example can be fitted almost perfectly, by an atom that is poor for the rest. That is **overfitting**. With more examples the two curves come together. So we always judge a dictionary on **validation** images, which are held out of training.
#
# ## Break it: the paper's score
#
# Section 5.2 of the paper compares the starting dictionary $D_0$ with the trained one, $D_t$. With $L$ now the mean loss over a set of images,
#
# $$\text{loss reduction} = \frac{L(D_0) - L(D_t)}{L(D_0)} . \tag{D §5.2}$$
#
# It is the share of the loss that training has removed. We try the paper's three starts: cosines, "features" (for us, edges and bars) and random atoms. The first two get the $\alpha$ that suits them on the training eye, and the random start borrows that of the cosines.

# %%
starts = {  # D_0 and alpha
    "cosines": (cosines, 1.25e-4),
    "features": (dl.feature_atoms((4, 8), 128), 1e-3),
    "random": (dl.random_atoms(32, 128), 1.25e-4),
}

# %% tags=["figure"]
# Figure: the three starting dictionaries
teach.show(*(teach.atoms(D_0, name, (4, 8)) for name, (D_0, _) in starts.items()))

# %% [markdown]
# We train on one of the cat's eyes and validate on the other. For now, take the training on trust: `dl.adam_steps` walks downhill on (D7), by a gradient that lesson 11 derives.
#
# **Predict.** Which start will earn the largest loss reduction? Which will give the best picture?

# %%
checkpoints = [0, 10, 20, 30]
trained, validated = {}, {}
for name, (D_0, alpha) in starts.items():
    trained[name] = dl.take(dl.adam_steps(forward_problem(d, alpha), m, D_0, steps=30), 31)
    validated[name] = {k: recover(d_other, trained[name][k].D, alpha) for k in checkpoints}


def reduction(name, k):
    """On the validation eye after k steps, in per cent."""
    return 100 * dl.loss_reduction(loss(validated[name][0], m_other), loss(validated[name][k], m_other))


# %% tags=["figure"]
# Figure: loss reduction against quality
baseline = dl.psnr(dl.tikhonov(J, d_other, gamma), m_other)


@slider(steps=checkpoints, start=list(starts))
def scores(steps=30, start="random"):
    quality = {name: dl.psnr(validated[name][steps], m_other) for name in starts}
    return [
        Picture(validated[start][steps], f"{start}, after {steps} steps", limits=(0, 0.8)),
        Plot("The paper's score", teach.bars({name: reduction(name, steps) for name in starts}, "orange", "%.0f"), teach.rule(y=0, style="-"),
             x="start", y="loss reduction, %", ylim=(-25, 110), width=0.9),
        Plot("Quality on the other eye", teach.bars(quality, form="%.1f"), teach.bars({"Tikhonov": baseline}, "green", "%.1f"),
             x="start", y="PSNR, dB", ylim=(0, 36), width=1.25),
    ]


# %% [markdown]
# The random start earns the highest score and gives the worst picture. The cosines earn the lowest and give the best. **Loss reduction mostly measures how bad the start was.** It can also be negative, as it is for the cosines early on.
#
# Here are our results beside the paper's, from its Table 2. It used another optimiser, on a photograph of tiger cubs more than three times the size of our eye, and does not give its $\alpha$ or its noise.

# %%
paper = {"cosines": (14.4, 15.7), "features": (32.2, 31.7), "random": (53.1, 51.4)}
teach.Table(
    [
        {
            "start": name,
            "paper: training / validation %": "{} / {}".format(*paper[name]),
            "ours %": f"{100 * dl.loss_reduction(run[0].loss, run[30].loss):.1f} / {reduction(name, 30):.1f}",
            "final training loss": f"{run[30].loss:.2f}",
            "validation dB": " → ".join(f"{dl.psnr(validated[name][k], m_other):.2f}" for k in (0, 30)),
            "Tikhonov dB": f"{baseline:.2f}",
        }
        for name, run in trained.items()
    ]
)

# %% [markdown]
# Our loss reductions come in the paper's order, and no start beats Tikhonov. Beating it takes more examples and better methods, which come in lesson 15. Until then, we put the PSNR and the baseline beside every loss reduction.
#
# The paper says that $D_t$ minimises the training loss "by construction". But the least loss cannot depend on the start, and our cosine and random runs, which share their $\alpha$, end far apart. Thirty steps do not finish the job, and more would find a local minimum at best.
#
# ## Summary
#
# - Data says nothing about the null space of $J$. Tikhonov fills it with smoothness; a dictionary fills it with the unseen parts of the atoms that the data selects.
# - The loss scores one recovery, the risk averages over noise, and the empirical risk averages over examples too. The design problem minimises that.
# - A loss reduction compares a dictionary only with its own start.
#
# [Lesson 10](10-irls.py) solves the forward problem in a way that can be differentiated.
#
# ### Open exercise: what is a loss reduction worth?
#
# Recall that $\text{PSNR} = -10\log_{10}(\text{mean squared error})$. Turn the PSNR before and after training into a loss reduction; going from 20 dB to 30 dB should give 0.9. How many decibels is a reduction of 50%?
#
# Then explore: train the cosines for 200 steps, and plot the reduction on both eyes as training goes on. Do they keep in step? When would you stop?


# %% tags=["exercise"]
def reduction_from_psnr(before, after):
    """The loss reduction, as a fraction, of going from `before` dB to `after` dB."""
    ...  # your code goes here


check(reduction_from_psnr)
