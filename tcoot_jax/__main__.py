from tcoot_jax.cli.main import main

main()
