"""The models that a study compares: Table 2's, in its order, and then the ones that it lacks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from training.networks.designs import CausalDesign, Design, PaperDesign
from training.search import design_for
from training.study import classical
from training.study.convolutional import fitted_network, paper_network, row_network, spliced_paper_network
from training.study.effort import StudyEffort
from training.study.lesson import Lesson
from training.study.perceptrons import keras_network, perceptron, searched_perceptron
from training.workers import Job, Result

KNN, FOREST, SEARCHED_MLP, PROPOSED, OURS = "KNN", "Random Forest", "MLP with PSO", "Proposed", "Ours, one row"

_SHALLOW, _DEEP = (64,), (128, 128, 64, 32)
_DROPOUT = 0.2


@dataclass(frozen=True)
class Contender:
    description: str
    learn: Callable[..., Result]  # of a lesson, a seed and the settings
    settings: tuple[object, ...] = ()
    answer: str = "xy"  # the part of the result that holds the test rows' positions

    def job(self, lesson: Lesson, seed: int) -> Job:
        return partial(self.learn, lesson, seed, *self.settings)


def contenders(lesson: Lesson, effort: StudyEffort, searched: Design) -> dict[str, Contender]:
    """`searched` is the paper's network as the improved swarm chose it."""
    epochs, paper = effort.epochs, effort.paper
    usual = design_for(lesson.course, "paper", np.array(PaperDesign.USUAL))
    causal = design_for(lesson.course, "causal", np.array(CausalDesign.USUAL))

    def dense(widths: tuple[int, ...], dropout: float) -> Contender:
        description = f"Dense layers {'-'.join(map(str, widths))}" + (f" with dropout {dropout}." if dropout else ".")
        return Contender(description, keras_network, (widths, dropout, epochs))

    return {
        "Decision Tree": Contender("A regression tree.", classical.decision_tree),
        KNN: Contender("Nearest neighbours, weighted by distance.", classical.nearest_neighbours),
        "Logistic Regression": Contender("A class for each surveyed place.", classical.logistic_regression),
        "SVM": Contender("Support-vector regression of x and of y, with a radial kernel.", classical.support_vectors),
        "ANN": dense(_SHALLOW, 0),
        "ANN_Dropout": dense(_SHALLOW, _DROPOUT),
        "DNN": dense(_DEEP, 0),
        "DNN_Dropout": dense(_DEEP, _DROPOUT),
        "MLP": Contender("scikit-learn's perceptron, 50-50.", perceptron, (epochs,)),
        "CNN": Contender(
            "The paper's autoencoder, pre-trained on the unlabelled rows.", paper_network, (usual, paper.final_steps, 0)
        ),
        PROPOSED: Contender(
            "The same, with its widths and training searched, and its last layer refined, by the improved swarm.",
            paper_network,
            (searched, paper.final_steps, paper.refining_rounds),
        ),
        SEARCHED_MLP: Contender("The MLP, searched by conventional PSO.", searched_perceptron, (epochs, paper)),
        FOREST: Contender("A hundred regression trees.", classical.random_forest),
        "CNN, spliced rows": Contender(
            "The unsearched autoencoder, trained on rows spliced together from real ones.",
            spliced_paper_network,
            (usual, effort.spliced_steps),
        ),
        OURS: Contender(
            "Swarmloc's heat-map network with kernels one row long, trained on spliced rows.",
            row_network,
            (effort.spliced_steps,),
        ),
        "Ours, with history": Contender(
            "The same network, with a Bayes filter over its heat maps of this row and the earlier ones.",
            row_network,
            (effort.spliced_steps,),
            answer="followed_xy",
        ),
        "Ours, radio map": Contender(
            f"The CNN over {causal.history} s that the fit command trains on a radio map, here trained only briefly.",
            fitted_network,
            (causal, effort.walked_steps),
        ),
    }
