# %% [markdown]
# # 14 · Is the trained dictionary really better?
#
# **Design on real images** · 45 minutes · needs [12 Reduced SQP](12-reduced-sqp.py) · previous: [13 Design without noise](13-design-without-noise.py) · next: [15 Beating the baselines](15-beating-the-baselines.py)
#
# By the end you can
#
# 1. run paper D's experiments on super-resolution and deblurring, and read them critically;
# 2. show that the start decides both the loss reduction and the minimum that training finds;
# 3. explain why a smaller squared error need not look better.

# %%
import numpy as np
from scipy import ndimage, optimize
from skimage.metrics import structural_similarity

import dlkit as dl
from dlkit import teach
from dlkit.experiments import design, scenes
from dlkit.inverse.risk import loss
from dlkit.teach import Picture, Plot, check, slider
from dlkit.teach.views import inverse as views

# %% tags=["figure"]
# Figure: four images, and the data from which we must recover them
tasks = {
    "Cat": (scenes.cat(), dl.Average(4)), "Text": (scenes.handwriting(), dl.Average(4)),
    "Text art": (scenes.text_art(), dl.Average(4)), "MRI, brightened": (1.5 * scenes.mri_slices(1)[0], dl.Blur(2)),
}
teach.show(
    [Picture(scenes.middle(image, 112, 112), name) for name, (image, _) in tasks.items()],
    [Picture(dl.observe(J, scenes.middle(image, 112, 112), noise=0.01), "Blurred, with noise" if "MRI" in name else "4 × 4 means, with noise")
     for name, (image, J) in tasks.items()],
)

# %% [markdown]
# Paper D ends with two tasks. **Super-resolution** recovers an image from the means of its blocks, and **deblurring** recovers it from a blurred copy. The paper reports that training removes up to half of the loss. We now have all that we need to repeat its experiments,
# and to ask what such a figure is worth. Its images are not public, so these four stand in for them; the "text" is a close-up of handwriting, and the "text art" is a picture made of typed characters.
#
# ## A fair test
#
# Recall the paper's score, the share of the loss $L$ that goes when the start $D_0$ is trained into $D_t$:
#
# $$\text{loss reduction} = \frac{L(D_0) - L(D_t)}{L(D_0)} . \tag{D §5.2}$$
#
# Suppose that one run takes the loss from 4 to 3, and another from 40 to 4. The first scores 25% and the second 90%, though it has only reached the place where the first began. To guard against that, every experiment here follows four rules.
#
# 1. Tune the penalty $\alpha$ and the seam weight $\beta$ for the start, on the training images. (Random atoms borrow the values of the cosines, which the tables call DCT.)
# 2. Score each dictionary by solving the forward problem afresh, on the same data.
# 3. Validate on other images, with other noise.
# 4. Report the PSNR before and after, beside that of Tikhonov's smooth estimate, tuned in the same way.
#
# ## One image: Table 2
#
# The paper trains on the left half of an image and validates on the right, with distinct patches. Our cat replaces its tiger cubs, and gets 128 atoms of 4 × 8 pixels, as in lesson 09. We train by the paper's own SQP, except for the text art and the random start, where we use Adam.
#
# The paper's halves are 256 × 128 or more, and it plots 40 steps of training. To keep this lesson short, ours are 112 × 56, with 12 steps, or 36 from random atoms. `dlkit reproduce d-table-2` runs the full size, and each of the paper's figures and tables has such a command.
#
# **Predict.** Will any of the three images end well above Tikhonov? The columns are those of lesson 12's table.

# %%
table_2 = design.d_table_2(size=112, steps=12)
art, text, cat_dct, cat_features, cat_random = table_2
views.table(table_2)

# %% [markdown]
# The cat repeats lesson 09: the random start has the largest reduction and the worst result, and no start beats Tikhonov. Both kinds of text gain more than the paper's did, and the text art ends far ahead of Tikhonov. We shall see why.
#
# Here is our version of the paper's Figure 4: the cat's validation half, which is nearly all fur, after training from the features.

# %% tags=["figure"]
# Figure: the paper's Figure 4, on our smaller cat
views.recovery(cat_features)

# %% [markdown]
# A reduction of nearly half sounds like a lot, but the picture is little more than the data, smoothed. The error lies in the fine fur, which the block means never recorded. Figure 5 follows the loss during that training.

# %% tags=["figure"]
# Figure: the paper's Figure 5, the loss during that training
views.convergence(cat_features)

# %% [markdown]
# The first step brings the largest fall, and the loss is still falling when we stop. The curve ends a little below the dashed line, the last dictionary's true loss, because strategy 1's own codes are not quite feasible.
#
# ## Many images: Table 3
#
# Next the paper trains on 15 tiles of one MRI slice, each 32 × 32, and validates on 17 whole slices. We use 10 tiles, 10 steps, and the middle 64 × 64 pixels of 3 slices. The first three rows see 4 × 4 means. The last deblurs, and trains by L-BFGS. The paper does not give its blur's width; ours is a Gaussian with a standard deviation of 2 pixels.

# %%
table_3 = design.d_table_3(size=64, tiles=10, slices=3, steps=10)
mri_dct, mri_features, mri_random, deblurring = table_3
views.table(table_3)

# %% [markdown]
# From the features, our reductions are near the paper's, for both tasks. Yet again they only bring the dictionary up toward Tikhonov. Figures 2 and 3 show the deblurring of one validation slice, and the loss during training.

# %% tags=["figure"]
# Figure: the paper's Figure 2, deblurring
views.recovery(deblurring)

# %% tags=["figure"]
# Figure: the paper's Figure 3, the loss during that training
views.convergence(deblurring)

# %% [markdown]
# The outlines are sharper than in the data, though most of the error is still along them. Figure 6 shows super-resolution of the same slice, before and after training from the features: compare the first two pictures of the lower row.

# %% tags=["figure"]
# Figure: the paper's Figure 6, with Tikhonov and the atoms added
views.before_and_after(mri_features)

# %% [markdown]
# The starting atoms print a pattern of their own over the image, and training removes most of it. It does not bring back the fine structure of the true image, and the atoms are still recognisably the edges and bars that they were.
#
# ### Exercise 1: two averages
#
# With several validation images, the paper adds up their losses first and takes one reduction. One could also take each image's reduction and average those. Compute both, from two arrays of losses. If `before` is $(1, 9)$ and `after` is $(2, 3)$, the answers are 0.5 and $-1/6$. Which images count most in the paper's way?


# %% tags=["exercise"]
def pooled_and_mean_reduction(before, after):
    """The pair (reduction of the total, mean of the reductions), from each image's two losses."""
    ...  # your code goes here


check(pooled_and_mean_reduction)

# %% [markdown]
# ## How to buy a loss reduction
#
# From the DCT, our cat and MRI gain next to nothing on validation, where the paper reports 13% to 16%. Let us "improve" the cat's row. We add Gaussian noise to every pixel of the cosines, and train by 15 steps of Adam.
#
# **Predict.** How much noise does it take to beat the paper's best validation figure, 51.4%? What happens to the final picture?

# %%
cat, cosines = cat_dct.study, dl.dct_atoms((4, 8), 128)
right_half, right_problem = cat.validate, cat_dct.problem.but(data=cat.data[1])


def spoil_and_train(amount):
    """The right half, as recovered before training and after."""
    D_0 = cosines + amount * np.random.default_rng(0).normal(size=cosines.shape)
    D_0 /= np.linalg.norm(D_0, axis=0)
    D_t = dl.train_dictionary(cat_dct.problem, cat.train, D_0, steps=15).atoms
    return [dl.reconstruct(right_problem, D).image for D in (D_0, D_t)]


spoiled = {amount: spoil_and_train(amount) for amount in (0, 0.01, 0.02, 0.04, 0.08)}
bought = {
    amount: 100 * dl.loss_reduction(*(loss(x, right_half) for x in pair))
    for amount, pair in spoiled.items()
}

# %% tags=["figure"]
# Figure: a worse start earns a better score
decibels = np.array([[dl.psnr(x, right_half) for x in pair] for pair in spoiled.values()])


@slider(spoiling=list(spoiled))
def spoiling_pays(spoiling=0.04):
    before, after = spoiled[spoiling]
    return [
        Picture(before[0], "Before", limits=(0, 0.8), width=0.55),
        Picture(after[0], "After", limits=(0, 0.8), width=0.55),
        Plot(f"The score: {bought[spoiling]:.0f}%", teach.line(list(bought), list(bought.values()), "ours", "purple", "o-"),
             teach.rule(y=51.4, label="paper's best", colour="black", style=":"), teach.rule(x=spoiling),
             x="noise in the atoms", y="loss reduction, %", ylim=(-20, 100), width=1.1),
        Plot(f"The result: {dl.psnr(after, right_half):.1f} dB",
             teach.line(list(spoiled), decibels[:, 0], "before", "orange", "o-"), teach.line(list(spoiled), decibels[:, 1], "after", style="o-"),
             teach.rule(y=cat_dct.psnr["Tikhonov"], label="Tikhonov", colour="green"), teach.rule(x=spoiling),
             x="noise in the atoms", y="PSNR, dB", width=1.1),
    ]


# %% [markdown]
# Noise of 0.02 is about enough. The score climbs from below zero to over 90%, and not one of these dictionaries beats the clean, untrained cosines. Training merely undoes the damage. This is no evidence that the paper's starts were poor. It shows that, without absolute errors or a baseline, its tables cannot tell us.
#
# ## Different starts, different minima
#
# The paper notes that different starts gave different dictionaries, and suspects several minima. Our short runs cannot settle that, as they had not finished. So take a problem small enough to finish: three atoms of 4 × 4 pixels, for a 32 × 32 piece of the cat seen through 2 × 2 means. L-BFGS
# runs until no step lowers the loss.

# %%
piece = cat.train[0, :32, :32]
small = dl.noisy_problem(
    dl.Average(2), dl.observe(dl.Average(2), piece, noise=0.01), 4, alpha=0.01, eps=0.01
)
ends = {}
for name, start in {"DCT": dl.dct_atoms(4, 3), "feature": dl.feature_atoms(4, 3)}.items():
    first, *_, ends[name] = dl.take(dl.lbfgs_steps(small, piece, start), 500)
    slopes = [np.linalg.norm(state.gradient) for state in (first, ends[name])]
    print(
        f"{name} start: loss {first.loss:.3f} → {ends[name].loss:.3f}, "
        f"length of the gradient {slopes[0]:.1f} → {slopes[1]:.0e}"
    )

# %% [markdown]
# Both gradients have all but vanished, at different losses. Is there a hill between the two dictionaries? Before we look, we must allow for two differences that mean nothing. Reordering the atoms only reorders the codes, and flipping an atom's sign only flips its code entries.
#
# So we pair each atom of one dictionary with a similar atom of the other. Two unit atoms $a$ and $b$ are alike if $|a^\top b|$ is near one.
#
# ### Exercise 2: the nearest atom
#
# For each column $a$ of `D1`, return the largest $|a^\top b|$ over the columns $b$ of `D2`.


# %% tags=["exercise"]
def likeness_of_nearest_atom(D1, D2):
    """For each unit atom of D1, its likeness to the most similar atom of D2: (atoms of D1,)."""
    ...  # your code goes here


check(likeness_of_nearest_atom)

# %% [markdown]
# Two atoms might choose the same partner, so we let scipy find the best one-to-one pairing, and flip signs to match. Then we walk in a straight line from one dictionary to the other, keeping the atoms at length one.
#
# **Predict.** If the loss were a single bowl, the walk toward the better dictionary would be downhill all the way. Is it?

# %%
D_from, D_to = ends["DCT"].D, ends["feature"].D
_, partners = optimize.linear_sum_assignment(np.abs(D_from.T @ D_to), maximize=True)
D_to = D_to[:, partners] * np.sign(np.sum(D_from * D_to[:, partners], axis=0))


def between(share):
    D = (1 - share) * D_from + share * D_to
    return D / np.linalg.norm(D, axis=0)


walk = {share: loss(dl.reconstruct(small, between(share)).image, piece) for share in np.linspace(0, 1, 21)}


# %% tags=["figure"]
# Figure: the loss between two trained dictionaries
@slider(share=list(walk))
def ridge(share=0.5):
    return [
        teach.atoms(D_from, "Trained from\nthe DCT", columns=1, width=0.36),
        teach.atoms(between(share), "On the way", columns=1, width=0.36),
        teach.atoms(D_to, "Trained from\nthe features", columns=1, width=0.36),
        Plot(f"Loss {walk[share]:.3f}", teach.line(list(walk), list(walk.values())), teach.points(share, walk[share]),
             x="share of the way", y="training loss", width=1.7),
    ]


# %% [markdown]
# The walk must climb before it can fall. With no slope at either end and a ridge between, these have every sign of being separate local minima: a method that only goes downhill stays where its start led it. Their losses differ by only 2%, and yet their atoms differ visibly. For a result that matters, train from several starts.
#
# ## Break it: move the page
#
# Why did the text art beat Tikhonov so clearly? It is printed on a grid of characters, each 11 × 7 pixels, and the patches for that row have exactly this size. In our crop, patches and characters keep in step across both halves. So the atoms can learn where the ink tends to be.
#
# **Predict.** Keep the atoms, and slide the validation image sideways, while the patches stay where they are (one is boxed). How many pixels does it take to lose the advantage?

# %%
page = art.study
weight = dl.tune_tikhonov(page.J, page.data[0], page.train)


def shifted(pixels):
    """The truth, and its recovery by the trained atoms and by Tikhonov."""
    truth = np.roll(page.validate[0], pixels, axis=1)
    d = dl.observe(page.J, truth, noise=0.01)
    return truth, dl.reconstruct(art.problem.but(data=d), art.atoms).image, dl.tikhonov(page.J, d, weight)


pages = [shifted(pixels) for pixels in range(8)]

# %% tags=["figure"]
# Figure: the trained atoms on a shifted page
page_psnr = np.array([[dl.psnr(x, truth) for x in estimates] for truth, *estimates in pages])


@slider(height=4.2, pixels=range(8))
def out_of_step(pixels=0):
    return [
        *(Picture(image, name, teach.boxes((11, 21), (11, 7)), width=0.7)
          for image, name in zip(pages[pixels], ["True image", "By the trained atoms", "By Tikhonov"], strict=True)),
        Plot("Quality", teach.line(range(8), page_psnr[:, 0], "trained atoms", style="o-"),
             teach.line(range(8), page_psnr[:, 1], "Tikhonov", "green", "o-"), teach.rule(x=pixels), x="shift, pixels", y="PSNR, dB"),
    ]


# %% [markdown]
# One pixel is enough. The atoms go on drawing strokes, but in the wrong places, until a shift of a whole character puts them back in step. Even then, they turn many an M into something else. This is the bargain of dictionary design: it fills the null space with what the training images held there, and
# **the detail looks just as convincing when it is wrong**.
#
# A dictionary is tied to its camera too. Table 3 trained the feature atoms twice: for 4 × 4 means, and for the blur. Let us deblur with each.

# %%
blurred = deblurring.study
blurred_problem = blurred.problem(
    blurred.data[1], blurred.validate, deblurring.problem.alpha, deblurring.problem.beta
)
borrowed = dl.psnr(dl.reconstruct(blurred_problem, mri_features.atoms).image, blurred.validate)
print(
    f"untrained {deblurring.psnr['before']:.1f} dB, trained for means {borrowed:.1f} dB, "
    f"trained for the blur {deblurring.psnr['after']:.1f} dB"
)

# %% [markdown]
# The images are the same kind, so some of the training carries over, but a good part of the gain is lost.
#
# ## What the eye sees
#
# The paper remarks that its large gains in squared error were hard to see. Two pixels show why the two can disagree. Let the truth be an edge, $(0, 1)$. The estimate $(0.5, 1.5)$ keeps the edge and is merely brighter; $(0.5, 0.5)$ erases it. Both are wrong by 0.5 at each pixel, so their losses are equal.
#
# The **structural similarity**, SSIM, is a score that tells them apart. For a patch $x$ of the estimate and the same patch $m$ of the truth,
#
# $$\text{SSIM} = \frac{2\bar x\bar m + k_1}{\bar x^2 + \bar m^2 + k_1} \cdot \frac{2v_{xm} + k_2}{v_x + v_m + k_2} .$$
#
# Here $\bar x$ and $\bar m$ are the patches' means, and $v_x$ and $v_m$ their variances. Their covariance $v_{xm}$ is the mean of $(x - \bar x)(m - \bar m)$. The constants $k_1 = 0.01^2$ and $k_2 = 0.03^2$ prevent a division by zero.
#
# The first factor compares brightness and the second compares pattern;
# both are 1 for a perfect copy. The brighter edge scores $0.8 \times 1$, and the erased one about $1 \times 0$.
#
# ### Exercise 3: SSIM
#
# Use plain means throughout, as `x.mean()` and `x.var()` do.


# %% tags=["exercise"]
def patch_ssim(x, m):
    """The SSIM of two patches of the same shape: a number."""
    ...  # your code goes here


check(patch_ssim)

# %% [markdown]
# scikit-image averages this score over all 7 × 7 patches. We now damage one photograph in four ways, and scale each error so that all four have exactly the same PSNR.
#
# **Predict.** Rank them by eye: brighter, moved sideways, blurred, noisy.

# %%
photo = dl.datasets.photograph("camera")[80:208, 176:304]
damage = {
    "Brighter": np.ones_like(photo),
    "Moved": dl.datasets.photograph("camera")[80:208, 177:305] - photo,
    "Blurred": ndimage.gaussian_filter(photo, 2) - photo,
    "Noisy": np.random.default_rng(0).normal(size=photo.shape),
}


def damaged(psnr):
    return {
        name: photo + error * np.sqrt(10 ** (-psnr / 10) / np.mean(error**2))
        for name, error in damage.items()
    }


# %% tags=["figure"]
# Figure: four errors of the same size
@slider(psnr=range(23, 36, 2))
def same_loss(psnr=23):
    return [
        Picture(x, f"{name}\n{dl.psnr(x, photo):.0f} dB, SSIM {structural_similarity(x, photo, data_range=1):.2f}")
        for name, x in damaged(psnr).items()
    ]


# %% [markdown]
# The loss cannot tell these apart. At 23 dB you can: the first two look like good photographs, and the other two do not. SSIM also puts the first two ahead, though it marks down the harmless move. No formula is the eye, and training improves only what its loss measures.
#
# ## Summary
#
# - We reproduce the pattern of the paper's loss reductions, but they mostly measure the start. Report absolute quality, beside a tuned baseline.
# - With small, distinct patches, training usually brings a dictionary near the level of Tikhonov. In our runs it did far better only on images that repeat on the patches' grid, and only while they kept in step.
# - The design problem can have several local minima, and squared error is only one idea of "better".
#
# [Lesson 15](15-beating-the-baselines.py) changes the recipe until the dictionary wins.
#
# ### Open exercise: a loss that cares about edges
#
# The method works for any differentiable loss. The error $e = x - m$ entered lesson 11's (D12) only because it is the gradient of $\tfrac12\|x - m\|_2^2$ by $x$. A new loss puts its own gradient in the place of $e$, and nothing else changes. Find that gradient for $\tfrac12\|C(x - m)\|_2^2$, where the matrix $C$ takes differences between
# neighbouring pixels.
#
# Then explore. Which of the four kinds of damage does this loss ignore, and which does it punish most? What could go wrong if you trained with it alone, and what would you add to it?


# %% tags=["exercise"]
def edge_loss_gradient(x, m, C):
    """The gradient of that loss by x: (pixels,). C is (differences, pixels)."""
    ...  # your code goes here


check(edge_loss_gradient)
