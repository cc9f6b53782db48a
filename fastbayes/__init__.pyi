# The public names. Type checkers read this file, and so does the package, to import each name on first use.
# `BayesDecision` comes by way of its package, or two threads could lock package and module in opposite orders.
from . import datasets as datasets
from . import decision as decision
from . import distributed as distributed
from . import metrics as metrics
from . import model_selection as model_selection
from . import plot as plot
from ._base.model import merge as merge
from ._inputs.dataset import Dataset as Dataset
from ._persistence.model_file import load as load
from ._persistence.saving import save as save
from ._precompile.jobs import precompile as precompile
from .augmented.aode import AODE as AODE
from .augmented.ban import BAN as BAN
from .augmented.gaussian_bayes import GaussianBayes as GaussianBayes
from .augmented.local import LocalNB as LocalNB
from .augmented.semi_naive import SemiNaiveBayes as SemiNaiveBayes
from .augmented.tan import TAN as TAN
from .decision import BayesDecision as BayesDecision
from .information.mutual import conditional_mutual_information as conditional_mutual_information
from .information.mutual import mutual_information as mutual_information
from .information.selector import InformationSelector as InformationSelector
from .io.reading import read as read
from .io.reading import read_batches as read_batches
from .multilabel.bayesian_chain import BayesianChain as BayesianChain
from .multilabel.binary_relevance import BinaryRelevance as BinaryRelevance
from .multilabel.chains import CircularChain as CircularChain
from .multilabel.chains import ClassifierChain as ClassifierChain
from .multilabel.powerset import LabelPowerset as LabelPowerset
from .naive.bernoulli import BernoulliNB as BernoulliNB
from .naive.categorical import CategoricalNB as CategoricalNB
from .naive.complement import ComplementNB as ComplementNB
from .naive.gaussian import GaussianNB as GaussianNB
from .naive.info_weighted import InfoWeightedNB as InfoWeightedNB
from .naive.mixed import MixedNB as MixedNB
from .naive.multinomial import MultinomialNB as MultinomialNB
from .text.classifier import TextClassifier as TextClassifier
from .text.hasher import TextHasher as TextHasher

__version__: str
