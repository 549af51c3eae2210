"""Rigid registration. Read the files in this order.

rigid      the transform
metrics    squared differences, and mutual information
register   the whole method in one call
prepare    a user's image and mask, checked
pyramid    an image at coarser scales
sampling   an image between its pixels
costs      the metrics and their gradients, as functions of the pose
refine     the descent to the nearest minimum
features   what two images share whatever their lighting
search     every angle and shift, at a coarse scale
"""
