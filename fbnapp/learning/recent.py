"""Keep the last few results for the threads that work on folds."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """Unlike ``lru_cache``, it does not keep its owner alive, and two threads never compute the same result."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._entries: dict[Hashable, tuple[threading.Lock, list[Value]]] = {}

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return the result for this key, computing it if need be."""
        with self._lock:
            own_lock, result = self._entries.setdefault(key, (threading.Lock(), []))
            if len(self._entries) > self._size:
                del self._entries[next(iter(self._entries))]
        with own_lock:
            if not result:
                result.append(compute())
        return result[0]
