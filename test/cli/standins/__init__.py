"""Stand-ins for PBS, Torque and LSF, which have no package to test against.

They really run the scripts that they are given, and answer in the words of real captures where there is
one. They are not the real thing: a test that passes here shows that rq's commands fit together.
"""

from .core import Standin

__all__ = ["Standin"]
