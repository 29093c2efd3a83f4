# Rebuild the bundled gene table. Needs Debian's r-bioc-org.hs.eg.db and r-bioc-genelendatabase.
#   Rscript scripts/build_genes.R src/renalis/_data/genes.tsv.xz
query <- function(sql) DBI::dbGetQuery(org.Hs.eg.db::org.Hs.eg_dbconn(), sql)
transcripts <- function(name) get(data(list = name, package = "geneLenDataBase", envir = environment()))

genes <- query("
  SELECT _id, gene_id AS entrez, symbol, gene_type FROM genes JOIN gene_info USING (_id) JOIN genetype USING (_id)
  WHERE gene_type != 'biological-region'")
joined <- function(pairs) {
  lists <- tapply(pairs[[2]], pairs[[1]], function(values) paste(sort(unique(values), method = "radix"), collapse = " "))
  as.vector(lists[as.character(genes$`_id`)])
}
# NCBI's own pairs decide. Ensembl's, which often add a read-through neighbour, serve where NCBI has none.
ensembl <- query("
  SELECT _id, ensembl_id FROM ncbi2ensembl
  UNION SELECT _id, ensembl_id FROM ensembl WHERE ensembl_id NOT IN (SELECT ensembl_id FROM ncbi2ensembl)")
# An id that is still shared goes to the coding gene, not to an RNA inside it, and then to a gene with no other id.
is_coding <- ensembl$`_id` %in% genes$`_id`[genes$gene_type == "protein-coding"]
claim <- 2 * is_coding + (ave(ensembl$`_id`, ensembl$`_id`, FUN = length) == 1)
ensembl <- ensembl[claim == ave(claim, ensembl$ensembl_id, FUN = max), ]
genes$ensembl <- joined(ensembl)
genes$aliases <- joined(query("
  SELECT _id, alias_symbol FROM alias JOIN gene_info USING (_id)
  WHERE alias_symbol != symbol AND alias_symbol NOT LIKE '% %'"))
genes$coding <- as.integer(genes$gene_type == "protein-coding")
genes$autosomal <- as.integer(genes$`_id` %in% query("SELECT _id FROM chromosomes WHERE chromosome GLOB '[0-9]*'")[[1]])

# The GDC counts reads over the union of a gene's exons. That lies between its longest transcript and the
# sum of all of them; the exponent is the best fit to GENCODE v22's unions (see docs/input.md).
union_length <- function(table) {
  longest <- tapply(table$Length, table$Gene, max)
  round(longest * (tapply(table$Length, table$Gene, sum) / longest)^0.3)
}
by_ensembl <- union_length(transcripts("hg19.ensGene.LENGTH"))
by_entrez <- union_length(transcripts("hg19.refGene.LENGTH"))
known <- ensembl[ensembl$ensembl_id %in% names(by_ensembl), ]
genes$length <- as.vector(tapply(by_ensembl[known$ensembl_id], known$`_id`, max)[as.character(genes$`_id`)])
genes$length <- ifelse(is.na(genes$length), by_entrez[genes$entrez], genes$length)

columns <- c("entrez", "symbol", "ensembl", "aliases", "coding", "autosomal", "length")
placeholder <- startsWith(genes$symbol, "LOC") & is.na(genes$ensembl) & is.na(genes$aliases) & is.na(genes$length)
genes <- genes[!placeholder, columns]
unnamed <- setdiff(names(by_ensembl), ensembl$ensembl_id)
genes <- rbind(
  genes[order(as.integer(genes$entrez)), ],
  data.frame(entrez = NA, symbol = NA, ensembl = unnamed, aliases = NA, coding = 0, autosomal = NA, length = by_ensembl[unnamed])
)
options(scipen = 99)
write.table(genes, xzfile(commandArgs(trailingOnly = TRUE)[1]), sep = "\t", quote = FALSE, row.names = FALSE, na = "")
