from sites._standin import StandinSite


class Site(StandinSite):
    name = "pbs"
    directives = "#PBS -l select=1:ncpus=2:mem=300mb\n#PBS -l walltime=5:00 -N scripted"
    array_directive = "#PBS -J 1-5:2"
    index_variable = "PBS_ARRAY_INDEX"
    submit_command = "qsub"
    status_command = "qstat"
