"""The layers from which a stack is spelled out: `ranvier.train(data, target, layers=[...])`."""

from ranvier_trainer.layers.components import PrincipalComponents
from ranvier_trainer.layers.convolution import Convolution
from ranvier_trainer.layers.dropout import Dropout
from ranvier_trainer.layers.elman import Elman
from ranvier_trainer.layers.equilibrium import Equilibrium
from ranvier_trainer.layers.lstm import LSTM
from ranvier_trainer.layers.outputs import Bounding, Probabilistic
from ranvier_trainer.layers.perceptron import Perceptron
from ranvier_trainer.layers.scaling import Scaling, Unscaling

__all__ = [
    "LSTM",
    "Bounding",
    "Convolution",
    "Dropout",
    "Elman",
    "Equilibrium",
    "Perceptron",
    "PrincipalComponents",
    "Probabilistic",
    "Scaling",
    "Unscaling",
]
