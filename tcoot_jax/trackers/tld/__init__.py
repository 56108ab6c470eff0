"""TLD: tracking, learning and detection. Also TLD-PSO, which changes two of its parts."""
