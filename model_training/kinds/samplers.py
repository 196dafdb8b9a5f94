"""Ways to make up for the rarity of fraud. They only ever see rows that a model is fitted to."""

from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler
from sklearn.utils.class_weight import compute_sample_weight

from fraudcore.contract.arrays import Flags, Floats
from model_training.kinds.fitted import TrainingSet

SAMPLERS = ("none", "undersample", "smote", "class-weight")


def resample(training: TrainingSet) -> tuple[Floats, Flags, Floats | None]:
    """The rows to fit, their labels, and their weights if they have any."""
    x, y = training.x, training.y
    if training.sampler == "class-weight":
        return x, y, compute_sample_weight("balanced", y)
    if training.sampler == "undersample":
        x, y = RandomUnderSampler(random_state=training.seed).fit_resample(x, y)
    elif training.sampler == "smote":
        x, y = SMOTE(random_state=training.seed).fit_resample(x, y)
    return x, y, None
