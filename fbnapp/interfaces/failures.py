"""Turn whatever stopped a run into a record that says why."""

import logging
from dataclasses import replace

from fbnapp.analysis.provenance import RunRecord
from fbnapp.derivatives.scans import RunSignals
from fbnapp.errors import InputError
from fbnapp.inputs.runs import Run
from fbnapp.interfaces.quality import ExclusionError

logger = logging.getLogger(__name__)


def unusable_run(run: Run, record: RunRecord, error: Exception) -> RunSignals:
    """Return a run with no signals, which a quality rule excluded or which failed."""
    if isinstance(error, ExclusionError):
        return RunSignals(replace(record, status="excluded", reason=f"{run.source.name}: {error}."))
    logger.debug("%s failed", run.source.name, exc_info=error)
    reason = str(error) if isinstance(error, InputError) else f"{run.source}: {error!r}."
    dataset = str(run.source).removesuffix(record.source)  # records name files from the dataset's root
    return RunSignals(replace(record, status="failed", reason=reason.replace(dataset, "")))
