"""How a model is fitted. Effort is counted in steps, never in seconds, so that a seed always gives the same model."""

from dataclasses import dataclass

NETWORKS = ("causal", "paper")
REFINED_LAYERS = {"last": 1, "all": 99, "none": 0}


@dataclass(frozen=True)
class Effort:
    particles: int
    rounds: int
    trial_steps: int
    final_steps: int
    refining_rounds: int
    judged_walks: int


FULL = Effort(particles=6, rounds=3, trial_steps=400, final_steps=9000, refining_rounds=6, judged_walks=384)
QUICK = Effort(particles=2, rounds=2, trial_steps=120, final_steps=1200, refining_rounds=2, judged_walks=128)


@dataclass(frozen=True)
class Settings:
    effort: Effort = FULL
    seed: int = 0
    network: str = "causal"
    optimizer: str = "screened-pso"
    refine: str = "last"
