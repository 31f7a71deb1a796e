"""The command line: arguments and printing only, with a module for each command."""
