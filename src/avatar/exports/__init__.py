"""The solved avatar for other programs: as a humanoid skeleton in files, and live over VMC."""
