from sites._standin import StandinSite


class Site(StandinSite):
    name = "torque"
    directives = "#PBS -l nodes=1:ppn=2,mem=300mb\n#PBS -l walltime=5:00 -N scripted"
    array_directive = "#PBS -t 1,3,5"
    index_variable = "PBS_ARRAYID"
    submit_command = "qsub"
    status_command = "qstat"
