"""The steps of the participant level as nipype interfaces. They take and give files and numbers."""

import os

os.environ["NIPYPE_NO_ET"] = "1"  # or nipype calls home as it is imported

from fbnapp.interfaces.extraction import ROIExtraction
from fbnapp.interfaces.networks import Coactivity, Fusion, NetworkEstimation

__all__ = ["Coactivity", "Fusion", "NetworkEstimation", "ROIExtraction"]
