"""Getting data ready to fit: tables, images, splitting, scaling and the bundled table.

Import the module that you need. `bundled`, `splitting`, `scaling` and `images` load with NumPy alone.
"""
