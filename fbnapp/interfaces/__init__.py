"""The steps of the participant level as nipype interfaces. They take and give files and numbers."""

import os

os.environ["NIPYPE_NO_ET"] = "1"  # or nipype calls home as it is imported

from fbnapp.interfaces.extraction import ROIExtraction
from fbnapp.interfaces.networks import CoactivityEstimation, Fusion, NetworkEstimation

__all__ = ["CoactivityEstimation", "Fusion", "NetworkEstimation", "ROIExtraction"]
