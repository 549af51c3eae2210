# %% [markdown]
# # 16 · Will it work on my images?
#
# **Your own images** · 30 minutes · needs [08 When pairs really disagree](08-when-pairs-disagree.py) or [15 Beating the baselines](15-beating-the-baselines.py)
#
# By the end you can
#
# 1. predict one modality from another in your own files, and register the two;
# 2. design a dictionary for your own instrument, and judge it against the baselines;
# 3. keep the models and the results, and say when a saved model can no longer be trusted.

# %%
from pathlib import Path

import numpy as np

import dlkit as dl
from dlkit import teach
from dlkit.experiments.perturbations import landmark_error, perturb
from dlkit.teach import Picture, Plot, check, slider

light, nuclei = dl.datasets.microscopy()
heads = dl.datasets.mri()

# %% tags=["figure"]
# Figure: the images that stand in for yours
teach.show(
    Picture(light[9, :, 330:540], "To predict: a source…"),
    Picture(nuclei[9, :, 330:540], "…and its target", limits=(0, 0.6)),
    Picture(heads[4], "To restore: good examples", limits=(0, 0.8)),
)

# %% [markdown]
# This lesson is two recipes to keep. The first, from paper M, **predicts** one kind of image from another, and lines
# the two up. The second, from paper D, **restores** a coarse or blurred image. Each runs on the images above until
# you give it others, so you can bring files for just one. Our remarks on results describe these stand-ins; your files
# will tell their own story.
#
# ## Bring your files
#
# | role | what to give | if you give nothing |
# |---|---|---|
# | `source`, `target` | the kind of image to predict from, and the kind to predict: already lined up, and paired in order of file name | the cells, damaged in two places |
# | `moving`, `fixed` | one new image like the sources and one like the targets, to be lined up | a held-out part of the last pair, moved on purpose |
# | `examples` | sharp, clean images of the kind that you want to recover | six MRI slices |
# | `data` | one coarse or blurred image to recover | simulated data |
#
# PNG, JPEG, BMP, TIFF and `.npy` all work. The buttons copy your files into `my-images`, a folder beside this
# notebook, where you can also drag or delete them in JupyterLab's file browser. Then choose **Run ▸ Run All Cells**.

# %%
folder = Path("my-images")
teach.uploads(folder, ["source", "target", "moving", "fixed", "examples", "data"])

# %% [markdown]
# To use files where they already are, put a list such as `[dl.read_image("~/cells.tif")]` in the place of any
# `given(...)` below. For a stack or a file with several channels, say which page or channel you mean, as in
# `given("source", page=0, channel=1)`. If you do not, an error tells you how many there are.

# %%
def given(role, **choice):
    return [dl.read_image(path, **choice) for path in teach.files_in(folder / role)]


sources, targets = given("source"), given("target")
moving, fixed = given("moving"), given("fixed")
examples, data = given("examples"), given("data")

if len(sources) != len(targets) or len(moving) != len(fixed):
    raise ValueError("Give as many sources as targets, and a moving image only with a fixed one.")
if not sources:
    sources, targets = [light[9]], [nuclei[9].copy()]
    targets[0][:60, 30:120] = np.median(nuclei[9])  # a bleached spot
    targets[0][150:, 200:290] = np.random.default_rng(0).normal(nuclei[9].mean(), 0.2, (60, 90))  # paper M's noise
examples = examples or list(heads[[1, 3, 5, 7, 9, 4]])

# %% [markdown]
# ## Look before you learn
#
# `dl.read_image` divides integers by the range of their *type*, and never by the brightest pixel, so that two files
# from one camera stay comparable. Many cameras put 12 bits into a 16-bit file. Their brightest value, 4,095, then
# becomes $4095/65535 \approx 0.06$, and the picture looks black. The solvers do not mind, but your eyes do. For
# display we stretch the grey scale, and let a few of the darkest pixels go fully black and a few of the brightest
# fully white.
#
# ### Exercise 1: stretch the contrast
#
# `np.percentile(image, [percent, 100 - percent])` gives the two values that should become 0 and 1. Scale the image
# accordingly, and clip whatever falls outside.


# %% tags=["exercise"]
def stretch(image, percent):
    """The image scaled to [0, 1], with its darkest and its brightest `percent` % saturated."""
    ...  # your code goes here


check(stretch)

# %% [markdown]
# **Predict.** Can giving up just 1% of the pixels at each end make a visible difference?


# %% tags=["figure"]
# Figure: the first training pair
def preview(image):
    """Few enough pixels to draw quickly."""
    step = max(image.shape) // 800 + 1
    return image[::step, ::step]


def shown(image, title, like=None, percent=0.5, width=1):
    """A picture on the grey scale that suits the image `like`, or else itself."""
    low, high = np.percentile(preview(image if like is None else like), [percent, 100 - percent])
    return Picture((preview(image) - low) / (high - low or 1), title, width=width)


@slider(percent=[0, 0.1, 0.5, 1, 2, 5])
def first_pair(percent=0):
    pair = {"Source": sources[0], "Target": targets[0]}
    return [shown(image, f"{name}, {image.shape[0]} × {image.shape[1]}", percent=percent, width=1.5) for name, image in pair.items()]


# %% [markdown]
# It doubles the contrast or more, because a few extreme pixels were using at least half of the grey scale. You can
# also see our damage: a bleached rectangle at the top, and one of noise at the bottom. In your own pair, check that
# the two show the same field at the same pixel size, and that no scale bar or caption is burnt in.
#
# ## Predict: learn, and see what was trusted
#
# We keep the right-hand third of every pair out of training, so that there is something honest to test on. Learning
# takes some seconds, and not much longer for large images than for small ones.

# %%
def split(image):
    """The left two thirds and the right third."""
    return np.hsplit(image, [2 * image.shape[1] // 3])


model = dl.learn_multimodal([split(image)[0] for image in sources], [split(image)[0] for image in targets])
teach.Table([{"method": name, "RMSE on hidden squares": error} for name, error in model.held_out.items()])

# %% [markdown]
# The last row is the model. The others are lesson 08's simple rivals, which use no dictionary. Each is scored by its
# root mean squared error (RMSE), in the target's units, on a few squares that were hidden from it. The trial is quick
# and rough, because it learns from only a small part of the pair. If a rival does as well as the dictionary, either
# your modalities are simply related, or that part holds too little to learn from.
#
# Next comes the **confidence** of [lesson 08](08-when-pairs-disagree.py): for each training pixel, the probability
# that source and target correspond there.
#
# **Predict.** Which of the two damaged rectangles will be easier to catch?


# %% tags=["figure"]
# Figure: the least trusted training pair
worst = int(np.argmin([trust.mean() for trust in model.confidence]))


@slider(tint=np.linspace(0, 1, 5))
def trusted(tint=0.5):
    trust, target = preview(model.confidence[worst]), split(targets[worst])[0]
    tinted = np.repeat(shown(target, "").image.clip(0, 1)[..., None], 3, axis=2)
    tinted[trust < 0.5] += tint * ((0.9, 0.6, 0) - tinted[trust < 0.5])
    return [
        Picture(trust, "Confidence", colours="cividis", bar="", width=1.5),
        Picture(tinted.clip(0, 1), f"Target: {np.mean(trust < 0.5):.0%} is distrusted (orange)", width=1.5),
    ]


# %% [markdown]
# The noise, which is the kind that paper M expects, is caught, and the bleached spot is missed. Nuclei are so hard to
# predict that a missing one looks like an ordinary error: confidence can only be as sharp as prediction. So it does
# not replace your eyes, and you should crop away any damage that you can see.
#
# Distrusted regions are dropped from training only if they would spoil the prediction elsewhere. `model.left_out`
# says whether they were.
#
# ## Predict, then register
#
# To **register** two images is to find the turn and the shift that line them up. We predict the target of the moving
# image, and register that prediction to the fixed image. The transform that fits the prediction also fits the image
# that it came from. For comparison we try the usual method, mutual information ([lesson 07](07-registration.py)),
# which needs no prediction.
#
# If you gave no moving image, we turn the held-out third by 10°, shift it 4 pixels down and 12 to the left, and so
# know the right answer.

# %%
test_source, test_target = split(sources[-1])[1], split(targets[-1])[1]
if moving:
    new_source, new_target, valid, truth = moving[0], fixed[0], None, None
else:
    truth = dl.Rigid(test_source.shape, angle=10, shift=(4, -12))
    (new_source, valid), new_target = perturb(test_source, truth), test_target
    new_source[~valid] = np.median(test_source)  # training never saw a black border

predicted = model.predict(new_source)
found = dl.register(new_target, predicted, moving_mask=valid)
direct = dl.register(new_target, new_source, metric="mi", moving_mask=valid)
report = []
for name, fit in {"predict, then align": found, "mutual information, directly": direct}.items():
    numbers = {"angle": fit.angle, "down": fit.shift[0], "across": fit.shift[1], "score": fit.score}
    if truth:
        numbers["error in pixels"] = landmark_error(fit, truth)
    report.append({"method": name} | {key: f"{value:.2f}" for key, value in numbers.items()})
teach.Table(report)

# %% tags=["figure"]
# Figure: the result of registration
def overlaid(transform, title):
    placed = transform.resample(predicted, fill=np.median(predicted))
    green, magenta = (shown(image, "").image.clip(0, 1) for image in (new_target, placed))
    return Picture(np.dstack([magenta, green, magenta]), title)


teach.show(
    shown(new_source, "Moving"),
    shown(predicted, "Its prediction"),
    overlaid(dl.Rigid(new_target.shape), "Before registration"),
    overlaid(found, "After"),
)

# %% [markdown]
# The fixed image is green and the prediction magenta, so they add up to white where they coincide. On the cells,
# aligning the prediction is right to about a pixel, and mutual information is several pixels off.
#
# With your files there is no true answer, so look at the last picture, and at the **score**, which says how far the
# best alignment leads the next. Below 0.2 you get a warning, and should not believe the result; check first that the
# fixed image is not nearly empty. A high score means that the match is clear, not that it is exact: mutual
# information passes that test here too.
#
# ## Break it: another day, another exposure
#
# A model remembers the brightness of its training images, and reads every new source on that scale.
#
# **Predict.** Next week the lamp is half as bright. Is the prediction just half as bright too?

# %%
def middle(image, side=240):
    """At most side x side pixels from the centre, to keep experiments quick."""
    top, left = (max(0, length - side) // 2 for length in image.shape)
    return image[top : top + side, left : left + side]


gains = [0.25, 0.5, 0.75, 1, 1.25, 1.5, 2]  # the source is multiplied by these
exposed = {gain: model.predict(gain * middle(test_source)) for gain in gains}
exposure_errors = [np.sqrt(np.mean((guess - middle(test_target)) ** 2)) for guess in exposed.values()]


# %% tags=["figure"]
# Figure: prediction from a source that is too dark or too bright
@slider(gain=gains)
def exposure(gain=1):
    return [
        shown(middle(test_target), "True target"),
        shown(exposed[gain], f"Predicted from {gain:g} × source", like=middle(test_target)),
        Plot(
            "On the held-out third", teach.line(gains, exposure_errors, style="o-"), teach.rule(x=gain),
            x="gain; 1 is as in training", y="RMSE", ylim=(0, 1.1 * max(exposure_errors)),
        ),
    ]


# %% [markdown]
# No: the background turns grey, and the nuclei fade into it. The predictor is not linear, so a change of exposure
# changes *what* it sees, and no warning can tell you so. Take new images as you took the training ones. Where that is
# impossible, and the new image shows a similar scene, bring it to the old brightness first.
#
# ### Exercise 2: match the brightness
#
# The model remembers the values to aim for, as `model.source_scale.mean` and `model.source_scale.spread`. When your
# function passes, use it on `0.5 * test_source`, and predict from the result.


# %% tags=["exercise"]
def match_brightness(image, mean, spread):
    """The image, shifted and scaled to have this mean and this standard deviation."""
    ...  # your code goes here


check(match_brightness)

# %% [markdown]
# ## Restore: imitate your instrument
#
# For the second recipe you supply good examples, and an **operator** $J$ that spoils an image as your instrument
# does: `dl.Average(factor)` for coarse pixels, or `dl.Blur(width)` for a Gaussian blur.
# ([Lesson 15](15-beating-the-baselines.py) shows how to use any matrix.) You also supply the standard deviation of
# the noise; below it is a percentage of the examples' range. We hold the last example out for testing, or a third of
# it if there is only one.
#
# **Predict.** Which loses more detail: averaging over 4 × 4 blocks, or a blur of width 4? Then move the controls
# until the simulated data looks like what your instrument gives.

# %%
*training, held_out = examples if len(examples) > 1 else split(examples[0])
held_out, peak = middle(held_out), max(np.ptp(image) for image in examples)


# %% tags=["figure"]
# Figure: simulated data
@slider(operator=["Average", "Blur"], size=range(2, 7), noise_percent=[0, 0.5, 1, 2, 5, 10])
def instrument(operator="Average", size=4, noise_percent=1):
    sigma = noise_percent / 100 * peak
    simulated = dl.observe(getattr(dl, operator)(size), held_out, sigma)
    simulated = np.kron(simulated, np.ones((size, size)))[: len(held_out), : held_out.shape[1]] if operator == "Average" else simulated
    pictures = [shown(held_out, "The held-out example"), shown(simulated, f"dl.{operator}({size}), noise {sigma:.2g}", like=held_out)]
    return pictures + [shown(image, "Your data", like=held_out) for image in data[:1]]


# %% [markdown]
# The blur does, since its width is a standard deviation and it reaches well beyond four pixels.
#
# ## Design, and compare
#
# Write your choice in the first line below: the controls above do not set it. `dl.design` trains a dictionary for
# that operator and noise. It also tunes four **baselines**: three classical methods, and an ordinary dictionary that
# knows nothing of $J$. We score all five by PSNR, for which higher is better, and 3 dB more means half the squared
# error.

# %%
J, noise = dl.Average(4), 0.01 * peak
designed = dl.design(training, J, noise=noise, steps=200)  # leave `steps` out to train for longer

observed = dl.observe(J, held_out, noise)
baselines = ["spline", "Tikhonov", "TV", "ordinary dictionary"]
estimates = {name: designed.baseline(name, observed, shape=held_out.shape) for name in baselines}
estimates["designed dictionary"] = designed.recover(observed, shape=held_out.shape)
decibels = {name: dl.psnr(estimate, held_out, peak) for name, estimate in estimates.items()}
teach.Table([{"method": name, "PSNR on the held-out example, dB": value} for name, value in decibels.items()])


# %% tags=["figure"]
# Figure: the designed dictionary beside each baseline
@slider(baseline=baselines)
def contest(baseline="spline"):
    rivals = [baseline, "designed dictionary"]
    pictures = [shown(middle(estimates[name], 128), f"{name}: {decibels[name]:.1f} dB", like=held_out) for name in rivals]
    return [shown(middle(held_out, 128), "Truth (the middle)", like=held_out), *pictures]


# %% [markdown]
# On the head, the designed dictionary beats every baseline. This is an easy test, since the held-out slice lies
# between two training slices of the same head; hold out another specimen if you can. If a baseline wins on your
# images, use it: `designed.baseline` is there for that.
#
# Now for the image that you came to restore. If you gave no `data`, we use the simulated data again. Remember that
# the detail comes from your examples: it will look convincing even where it is wrong.

# %%
coarse = data[0] if data else observed
recovered = designed.recover(coarse) if data else estimates["designed dictionary"]

# %% tags=["figure"]
# Figure: the data, and the image recovered from it
teach.show(shown(coarse, "The data", like=recovered, width=1.3), shown(recovered, "Recovered", width=1.3))

# %% [markdown]
# ## Keep the results
#
# Each model goes into one `.npz` file, which holds numbers and no code. Images go into floating-point TIFF, which
# keeps every value, where a PNG or JPEG would round and clip them. Running this cell again replaces these files in
# `my-results`.

# %%
results = Path("my-results")
results.mkdir(exist_ok=True)

model.save(results / "multimodal.npz")
found.save(results / "registration.npz")
designed.save(results / "design.npz")
dl.write_image(results / "confidence.tif", model.confidence[worst])
dl.write_image(results / "predicted.tif", predicted)
dl.write_image(results / "aligned.tif", found.resample(new_source))
dl.write_image(results / "recovered.tif", recovered)

reopened = dl.load(results / "multimodal.npz")
same = np.array_equal(reopened.predict(new_source), dl.read_image(results / "predicted.tif"))
print("The reopened model predicts the same:", same)

# %% [markdown]
# ## Summary
#
# - Read your files with `dl.read_image`, look at them, and hold a part out before you learn anything.
# - To predict: `dl.learn_multimodal`, check its table and its confidence, `predict`, then `dl.register`, and check
#   the score.
# - To restore: imitate the instrument, `dl.design`, compare with the baselines, then `recover`.
# - `save` and `dl.load` keep a model exactly. It stays right only for images like those that it learned from, in the
#   same units and at the same pixel size.
#
# ### Open exercise: measure your noise
#
# We chose the noise level by eye. To measure it, take two exposures of a scene that does not move. The scene cancels
# in their difference, and the variances of the two noises add. Write that as a function, with `np.std`.
#
# Then explore: design with half and with twice the true level, and test both on data with the true one. Which mistake
# costs more?


# %% tags=["exercise"]
def noise_level(first, second):
    """The standard deviation of the noise in one exposure, from two exposures of the same scene."""
    ...  # your code goes here


check(noise_level)
