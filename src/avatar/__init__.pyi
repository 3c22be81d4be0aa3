# What type checkers see of the names that __init__.py imports on first use.
from avatar.errors import AvatarError as AvatarError
from avatar.formats.read import read_recording as read_recording
from avatar.formats.recording import ROLES as ROLES
from avatar.formats.recording import Recording as Recording
from avatar.formats.user import User as User
from avatar.pipeline import JOINTS as JOINTS
from avatar.pipeline import Avatar as Avatar
from avatar.pipeline import Poses as Poses
