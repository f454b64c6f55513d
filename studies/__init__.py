"""Ready study files, shipped as ``sb3_lunar.studies``."""
