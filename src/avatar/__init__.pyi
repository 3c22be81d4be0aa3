# What type checkers see of the names that __init__.py imports on first use.
from avatar.core.errors import AvatarError as AvatarError
from avatar.core.recording import Recording as Recording
from avatar.core.roles import ROLES as ROLES
from avatar.core.user import User as User
from avatar.formats.read import read_recording as read_recording
from avatar.pipeline import JOINTS as JOINTS
from avatar.pipeline import Avatar as Avatar
from avatar.pipeline import Poses as Poses
