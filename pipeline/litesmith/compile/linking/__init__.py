"""Links objects into libraries and programs, and says where their bytes went."""
