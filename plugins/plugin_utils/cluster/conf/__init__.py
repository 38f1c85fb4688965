"""slurm.conf and gres.conf, read as Slurm reads them and edited in place. No I/O happens here."""

from .editing import EditError
from .gres_conf import GresConf, GresLine
from .gres_spec import Gres, parse_gres
from .keys import KNOWN_KEYS, known_key
from .model import Entry, Location, Problem, Setting
from .slurm_conf import SlurmConf

__all__ = [
    "KNOWN_KEYS",
    "EditError",
    "Entry",
    "Gres",
    "GresConf",
    "GresLine",
    "Location",
    "Problem",
    "Setting",
    "SlurmConf",
    "known_key",
    "parse_gres",
]
