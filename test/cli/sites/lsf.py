from sites._standin import StandinSite


class Site(StandinSite):
    name = "lsf"
    directives = "#BSUB -n 2 -R 'span[hosts=1] rusage[mem=300]'\n#BSUB -W 5 -J scripted"
    array_directive = "#BSUB -J tasks[1-5:2]"
    index_variable = "LSB_JOBINDEX"
    submit_command = "bsub"
    status_command = "bjobs"
