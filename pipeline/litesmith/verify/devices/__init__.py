"""Phones and boards, reached over adb or ssh."""
