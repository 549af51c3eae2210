"""Paper D: inverse problems solved with a dictionary, and dictionaries designed for them.

m is a true image, d = J m + noise its data, and x = Phi u the image recovered from the codes u.
D is (pixels, atoms) and u is (atoms, patches), so `D @ u` holds one patch per column. Images, data
and codes may all have one more axis in front, for a stack of examples.
"""
