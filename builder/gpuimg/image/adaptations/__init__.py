"""Holds the files that adaptations add to a build. Their steps are in templates/adaptations/."""
