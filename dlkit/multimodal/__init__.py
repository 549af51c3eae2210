"""Paper M: coupled dictionaries for two imaging modalities. Read the files in this order.

The method as printed:
    pairs        registered training images, and their stacked patches
    coupled      one dictionary for both modalities (M1), and prediction (M9)
    confidence   whether a patch corresponds: (M2) to (M6), and (M8)
    em           Algorithm 1, with (M7)
    damage       training data spoiled on purpose

The default method, `learn_multimodal`:
    model        the whole of it, in one call
    agreement    an E-step that compares the target with its prediction
    training     the patches that are then learned from
    chain        a predictor as a chain of steps
    lookup       its first step, a table of grey levels
    stages       its other steps: sparse codes at three scales, mapped to the target by
    ridge        ridge regression
    baselines    predictors with no dictionary
    comparison   their held-out error beside the dictionary's

Rigid registration, `register`:
    rigid        the transform
    metrics      squared differences, and mutual information
    registration the whole of it, in one call
    prepare      a user's image and mask, checked
    pyramid      an image at coarser scales
    sampling     an image between its pixels
    costs        the metrics and their gradients, as functions of the pose
    refine       the descent to the nearest minimum
    features     what two images share whatever their lighting
    search       every angle and shift, at a coarse scale

`parts` shares out the work of all three among threads.
"""
