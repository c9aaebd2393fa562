"""Images become rows of features, and logistic regression tells a sunset from a meadow.

    python examples/images_to_features.py

The images are painted here, so nothing is downloaded.
"""

import numpy as np

import tinygrad_lr as tl
from tinygrad_lr.data.splitting import split_rows

HEIGHT, WIDTH = 12, 16
MEADOW = (120, 150, 190), (90, 130, 70)  # the sky's red, green and blue, and then the ground's
SUNSET = (170, 130, 140), (90, 100, 70)
random = np.random.default_rng(0)


def paint(sky: tuple[int, ...], ground: tuple[int, ...]) -> np.ndarray:
    """A sky above a horizon at some height, in uneven light and with a great deal of noise."""
    is_sky = np.arange(HEIGHT)[:, None, None] < random.integers(4, 9)
    image = np.where(is_sky, sky, ground) + random.normal(0, 20) + random.normal(0, 60, (HEIGHT, WIDTH, 3))
    return image.clip(0, 255).astype(np.uint8)


y = np.arange(200) % 2
images = np.stack([paint(*(SUNSET if label else MEADOW)) for label in y])
X = tl.images_to_features(images)
print(f"Images of shape {images.shape} become features of shape {X.shape}.")
print(f"The first pixel, {images[0, 0, 0]}, becomes the first three features, {X[0, :3].round(3)}.")

train, test = split_rows(len(y))
model = tl.LogisticRegression().fit(X[train], y[train])
baseline = np.mean(y[test] == (y[train].mean() > 0.5))
print(f"Test accuracy: {model.score(X[test], y[test]):.0%}, against a majority baseline of {baseline:.0%}.")

# There is one weight for each feature, so the weights fold back into an image.
weights = model.coef_.reshape(HEIGHT, WIDTH, 3)
for colour, weight in zip(("red", "green", "blue"), weights[:4].mean(axis=(0, 1)), strict=True):
    print(
        f"Mean weight of {colour} in the sky: {weight:+.3f}, towards {'sunset' if weight > 0 else 'meadow'}."
    )
