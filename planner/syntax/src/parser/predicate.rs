//! IN, BETWEEN, LIKE, IS and the other tests of a value.

use skep_common::Result;

use super::Parser;
use super::expr::Precedence;
use crate::ast::{Expr, ExprKind, Operator, Quantifier, SubqueryUsage};

/// The predicates that NOT may come before.
const PREDICATES: [(&str, Operator); 7] = [
    ("in", Operator::In),
    ("between", Operator::Between),
    ("like", Operator::Like),
    ("ilike", Operator::ILike),
    ("rlike", Operator::RLike),
    ("regexp", Operator::RLike),
    ("similar to", Operator::PosixMatch),
];

const TESTS: [(&str, Operator); 10] = [
    ("is null", Operator::IsNull),
    ("is not null", Operator::IsNotNull),
    ("is true", Operator::IsTrue),
    ("is not true", Operator::IsNotTrue),
    ("is false", Operator::IsFalse),
    ("is not false", Operator::IsNotFalse),
    ("is unknown", Operator::IsNull),
    ("is not unknown", Operator::IsNotNull),
    ("isnull", Operator::IsNull),
    ("notnull", Operator::IsNotNull),
];

const QUANTIFIERS: [(&str, Quantifier); 3] =
    [("any", Quantifier::Any), ("some", Quantifier::Any), ("all", Quantifier::All)];

impl Parser<'_> {
    pub(super) fn at_predicate(&self) -> bool {
        let ahead = usize::from(self.at_any(&["not", "!"]));
        PREDICATES.iter().any(|(phrase, _)| self.follows(ahead, phrase)) || self.at("overlaps (")
    }

    pub(super) fn at_quantifier(&self) -> bool {
        self.follows(1, "(") && QUANTIFIERS.iter().any(|(word, _)| self.at(word))
    }

    fn quantifier(&mut self) -> Result<Quantifier> {
        self.choose(&QUANTIFIERS).ok_or_else(|| self.expected("ANY or ALL"))
    }

    /// `ANY (...)` or `ALL (...)` after a comparison.
    pub(super) fn quantified_comparison(&mut self, left: Expr, operator: Operator) -> Result<Expr> {
        let quantifier = self.quantifier()?;
        self.quantified(left, operator, quantifier)
    }

    /// The same after an operator that may be negated. To miss some pattern is not to match them all.
    pub(super) fn quantified_pattern(&mut self, left: Expr, operator: Operator, negated: bool) -> Result<Expr> {
        let quantifier = match (self.quantifier()?, negated) {
            (Quantifier::Any, false) | (Quantifier::All, true) => Quantifier::Any,
            _ => Quantifier::All,
        };
        let matches = self.quantified(left, operator, quantifier)?;
        Ok(self.negated_if(negated, matches))
    }

    fn quantified(&mut self, left: Expr, operator: Operator, quantifier: Quantifier) -> Result<Expr> {
        self.sink()?;
        let start = left.span;
        let kind = if self.at_query(1) && operator.is_comparison() {
            self.subquery(SubqueryUsage::Quantified(left, operator, quantifier))?
        } else if self.at_query(1) {
            let opening = self.span();
            let patterns = Expr { kind: self.subquery(SubqueryUsage::Array)?, span: self.span_from(opening) };
            ExprKind::QuantifiedArray(operator, quantifier, Box::new([left, patterns]))
        } else {
            ExprKind::QuantifiedArray(operator, quantifier, Box::new([left, self.parenthesized(Self::expr)?]))
        };
        Ok(Expr { kind, span: self.span_from(start) })
    }

    pub(super) fn predicate(&mut self, left: Expr) -> Result<Expr> {
        self.sink()?;
        if self.eat("overlaps") {
            return self.overlaps(left);
        }
        let start = left.span;
        let negated = self.eat_any(&["not", "!"]);
        let operator = self.choose(&PREDICATES).ok_or_else(|| self.expected("IN, BETWEEN or LIKE"))?;
        // Hive's LIKE ANY takes a list of patterns, and PostgreSQL's an array.
        let takes_array = self.is_postgres() || operator == Operator::ILike || self.follows(2, "array [");
        let test = match operator {
            Operator::In if self.at("(") && self.at_query(1) => {
                self.quantified(left, Operator::Equal, Quantifier::Any)?
            }
            Operator::In => self.with_list(left, operator)?,
            Operator::Between => self.between(left)?,
            Operator::Like | Operator::ILike if self.at_quantifier() && takes_array => {
                return self.quantified_pattern(left, operator, negated);
            }
            Operator::Like if self.at_quantifier() => {
                let is_any = self.quantifier()? == Quantifier::Any;
                self.with_list(left, if is_any { Operator::LikeAny } else { Operator::LikeAll })?
            }
            Operator::PosixMatch => {
                let pattern = self.pattern_and_escape()?;
                let regex = self.postgres_call("similar_to_escape", pattern[0].span, pattern);
                self.operator(start, operator, vec![left, regex])
            }
            _ => {
                let operands: Vec<_> = [left].into_iter().chain(self.pattern_and_escape()?).collect();
                if operands.len() > 2 {
                    self.postgres_call(operator.function_name(), start, operands)
                } else {
                    self.operator(start, operator, operands)
                }
            }
        };
        Ok(self.negated_if(negated, test))
    }

    fn with_list(&mut self, value: Expr, operator: Operator) -> Result<Expr> {
        let start = value.span;
        let operands = [value].into_iter().chain(self.tuple(Self::expr)?).collect();
        Ok(self.operator(start, operator, operands))
    }

    pub(super) fn pattern_and_escape(&mut self) -> Result<Vec<Expr>> {
        let mut operands = vec![self.expr_above(Precedence::Comparison)?];
        if self.is_string(1) && self.eat("escape") {
            operands.push(self.expr_above(Precedence::Comparison)?);
        }
        Ok(operands)
    }

    fn between(&mut self, value: Expr) -> Result<Expr> {
        let start = value.span;
        let orders = [("symmetric", true), ("asymmetric", false)];
        let is_symmetric = !self.follows(1, "and") && self.choose(&orders).unwrap_or(false);
        let low = self.expr_above(Precedence::Comparison)?;
        self.expect("and")?;
        let operands = vec![value, low, self.expr_above(Precedence::Comparison)?];
        if is_symmetric {
            return Ok(self.postgres_call("between_symmetric", start, operands));
        }
        Ok(self.operator(start, Operator::Between, operands))
    }

    fn overlaps(&mut self, period: Expr) -> Result<Expr> {
        let ExprKind::Operator(Operator::Row, mut ends) = period.kind else {
            return Err(self.expected("a start and an end in parentheses before OVERLAPS"));
        };
        ends.extend(self.tuple(Self::expr)?);
        Ok(self.postgres_call("overlaps", period.span, ends))
    }

    pub(super) fn distinct_from(&mut self, left: Expr, precedence: Precedence) -> Result<Expr> {
        self.sink()?;
        self.expect("is")?;
        let distinct = !self.eat("not");
        self.expect("distinct from")?;
        let right = self.expr_above(precedence)?;
        Ok(self.negated_if(distinct, self.operator(left.span, Operator::NullSafeEqual, vec![left, right])))
    }

    pub(super) fn test(&mut self, left: Expr) -> Result<Expr> {
        self.sink()?;
        let Some(test) = self.choose(&TESTS) else {
            self.advance();
            return Err(self.expected("NULL, TRUE, FALSE or DISTINCT FROM"));
        };
        Ok(self.operator(left.span, test, vec![left]))
    }
}
