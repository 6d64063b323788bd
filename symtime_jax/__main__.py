from symtime_jax.cli.main import main

main()
