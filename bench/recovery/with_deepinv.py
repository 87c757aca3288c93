"""deepinv's primal-dual method for TV, and its Douglas-Rachford splitting for wavelets.

It has no Fourier operator for real images, and its wavelet prior is neither periodised nor applied
to the coarsest band, so those are replaced.
"""

from itertools import count

import deepinv
import torch
from deepinv import optim

from recovery.gradient import gradient, gradient_adjoint, projection_factor
from recovery.masked import TV_STEP, WAVELET_RELAXATION, WAVELET_STEPS, DataTerm, dual_step
from recovery.task import Iterates, Task
from recovery.wavelet import analyse, synthesise


class Physics(deepinv.physics.LinearPhysics):
    def __init__(self, data: DataTerm) -> None:
        super().__init__()
        self.data = data

    def prox_l2(self, z: torch.Tensor, y: None, gamma: float) -> torch.Tensor:
        return torch.from_numpy(self.data.prox(z.numpy(), gamma))


class Lengths(optim.Prior):
    """The sum of the lengths of a field's vectors."""

    def prox_conjugate(self, x: torch.Tensor, *_: None, gamma: float, lamb: float) -> torch.Tensor:
        return x * torch.from_numpy(projection_factor(x.numpy(), lamb))


class Wavelet(optim.Prior):
    def prox(self, x: torch.Tensor, *_: None, gamma: float) -> torch.Tensor:
        sparse = torch.nn.functional.softshrink(torch.from_numpy(analyse(x.numpy())), gamma)
        return torch.from_numpy(synthesise(sparse.numpy()))


def iterates(task: Task) -> Iterates:
    data = DataTerm(task)
    physics, start = Physics(data), torch.from_numpy(data.start())
    shared = {"data_fidelity": optim.L2(), "lambda_reg": data.weight}
    if task.prior == "tv":
        model = optim.PDCP(
            K=lambda image: torch.from_numpy(gradient(image.numpy())),
            K_adjoint=lambda field: torch.from_numpy(gradient_adjoint(field.numpy())),
            prior=Lengths(),
            stepsize=TV_STEP,
            stepsize_dual=dual_step(TV_STEP),
            g_first=True,
            **shared,
        )
        state = {"est": [start, start, torch.zeros(2, *start.shape)]}
    else:
        step = WAVELET_STEPS[task.operator]
        model = optim.DRS(prior=Wavelet(), stepsize=step, beta=WAVELET_RELAXATION, **shared)
        state = {"est": [start, start]}
    model.params_algo = model.init_params_algo
    for iteration in count():
        state = model.fixed_point.single_iteration(state, iteration, None, physics)
        yield state["est"][0].numpy
