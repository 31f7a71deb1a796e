"""What each adaptation adds to a build. Its steps are in templates/adaptations/."""
