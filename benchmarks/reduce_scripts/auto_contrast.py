"""An image pipeline under torch.compile: crop, stretch the contrast, normalise, and classify."""

import torch
import torch.nn.functional as F
from torch import nn

MEAN = torch.tensor([0.485, 0.456, 0.406])[:, None, None]
STD = torch.tensor([0.229, 0.224, 0.225])[:, None, None]
CLASSES = ["cat", "dog", "bird", "fish"]


def centre_crop(image, size):
    top = (image.shape[-2] - size) // 2
    left = (image.shape[-1] - size) // 2
    return image[..., top : top + size, left : left + size].contiguous()


def stretch(image):
    darkest = image.amin()
    brightest = image.amax()
    span = (brightest - darkest).clamp(min=1).float()
    return (image - darkest).float() / span


def normalise(image):
    return (image - MEAN) / STD


def preprocess(image, size=13, flip=False):
    image = centre_crop(image, size)
    if flip:
        image = image.flip(-1)
    return normalise(stretch(image))


class Classifier(nn.Module):
    def __init__(self, channels=8):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(3, channels, 3, padding=1),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Conv2d(channels, 2 * channels, 3, padding=1),
            nn.ReLU(),
        )
        self.head = nn.Linear(2 * channels, len(CLASSES))

    def forward(self, batch):
        return self.head(self.features(batch).mean(dim=(2, 3)))


def foggy_photo(height, width):
    rows = torch.linspace(0, 1, height)[:, None]
    columns = torch.linspace(0, 1, width)[None, :]
    scene = torch.stack([rows * columns, rows + 0 * columns, 1 - rows * columns])
    return (scene * 60 + 100 + torch.rand(3, height, width) * 10).to(torch.uint8)


def top_class(logits):
    confidence, index = F.softmax(logits, dim=-1).max(dim=-1)
    return CLASSES[int(index)], float(confidence)


torch.manual_seed(2)
model = Classifier().eval()
fast_preprocess = torch.compile(preprocess)
photo = foggy_photo(20, 24)
print("photo", tuple(photo.shape), int(photo.min()), int(photo.max()))

expected = preprocess(photo)
actual = fast_preprocess(photo)
with torch.no_grad():
    for name, tensor in [("eager", expected), ("compiled", actual)]:
        label, confidence = top_class(model(tensor[None]))
        print(f"{name}: {label} ({confidence:.2f})")

error = (actual - expected).abs().max().item()
assert error < 1e-4, f"the compiled pipeline is off by {error:.3f}"
