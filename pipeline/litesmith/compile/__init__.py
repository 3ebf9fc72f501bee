"""Turns source trees and an op set into a library."""
