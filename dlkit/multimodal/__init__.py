"""Paper M: coupled dictionaries for two imaging modalities. Read the files in this order.

The method as printed:
    pairs           registered training images, and their stacked patches
    coupled         one dictionary for both modalities (M1), and prediction (M9)
    confidence      whether a patch corresponds: (M2) to (M6), and (M8)
    em              Algorithm 1, with (M7)
    damage          training data spoiled on purpose

Our default method:
    model           `learn_multimodal`, the whole of it in one call
    agreement       an E-step that compares the target with its prediction
    prediction/     (M9) rebuilt as a chain of regressions on sparse codes
    baselines       predictors with no dictionary
    comparison      their held-out error beside the dictionary's

What a prediction is for:
    registration/   the rotation and shift between two images
"""
