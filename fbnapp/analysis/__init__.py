"""From a study to its results, in memory. Nothing here touches a file.

:mod:`.plan` is the place to start. It chooses the :mod:`.cohort`, and then either validates the models
(:mod:`.validation`) or applies one that was trained before (:mod:`.transfer`). What comes out is in :mod:`.outcome`.
"""
