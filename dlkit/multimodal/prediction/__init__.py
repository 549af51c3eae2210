"""Predict one modality from the other. Read the files in this order.

chain      a predictor as a chain of steps, each of which improves a guess
training   the trusted patches that the steps learn from
lookup     the first step: a table of grey levels
stages     the other steps: sparse codes at three scales, mapped to the target
ridge      the regression that finds that map
"""
