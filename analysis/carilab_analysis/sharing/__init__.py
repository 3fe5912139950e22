"""What leaves the lab: a study's preregistration, and its de-identified archive."""
