from .api.classification import classify as classify
from .api.classification import train as train
from .api.classification import train_test as train_test
from .api.duplicates import duplicates as duplicates
from .api.evaluation import evaluate as evaluate
from .api.features import export as export
from .api.features import extract as extract
from .api.scoring import score as score
from .datatypes.clips import Waveform as Waveform
from .errors import UsageError as UsageError
from .estimators import FeatureExtractor as FeatureExtractor
from .estimators import FusionClassifier as FusionClassifier
from .estimators import FusionRegressor as FusionRegressor
from .estimators import RcaClassifier as RcaClassifier
from .estimators import RcaGridClassifier as RcaGridClassifier
from .estimators import SimcaClassifier as SimcaClassifier
from .estimators import SimcaGridClassifier as SimcaGridClassifier
from .estimators import SvmClassifier as SvmClassifier
from .estimators import SvmGridClassifier as SvmGridClassifier
from .estimators import SvmGridRegressor as SvmGridRegressor
from .estimators import SvmRegressor as SvmRegressor
from .pipeline.model import load_model as load_model

__version__: str
